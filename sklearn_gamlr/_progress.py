"""Progress bars, and joblib tasks that advance one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from joblib import Parallel, delayed


@contextmanager
def progress_bar(verbose: bool, unit: str, title: str = "Gamma lasso") -> Iterator[Any]:
    if not verbose:
        yield None
        return
    from tqdm.auto import tqdm  # slow to import, and seldom needed

    with tqdm(desc=title, unit=unit) as bar:
        yield bar


def run_tasks(
    task: Callable[[Any], Any], items: Sequence[Any], n_jobs: int | None, bar: Any
) -> list[Any]:
    """The task's result for each item, in order. It holds the data. `bar` may be None."""
    results, shared = [], _Shared(task)
    if bar is not None:
        bar.total = bar.n + len(items)
    calls = (delayed(_Shared.call)(shared, item) for item in items)
    for result in Parallel(n_jobs, prefer="threads", return_as="generator")(calls):
        results.append(result)
        if bar is not None:
            bar.update()
    return results


class _Shared:
    """joblib's Dask backend sends an argument only once if it is large. It cannot see inside."""

    def __init__(self, task: Callable[[Any], Any]) -> None:
        self.task = task

    def call(self, item: Any) -> Any:
        return self.task(item)

    def __sizeof__(self) -> int:
        return 2**20
