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
    shared = _Shared(task)
    return _Parallel(n_jobs, bar, len(items))(delayed(_Shared.call)(shared, item) for item in items)


class _Parallel(Parallel):
    """Advances a bar. Results as a generator would too, but not every backend can give one."""

    def __init__(self, n_jobs: int | None, bar: Any, n_items: int) -> None:
        super().__init__(n_jobs, prefer="threads")
        self.bar, self.n_items = bar, n_items
        if bar is not None:
            bar.total = bar.n + n_items

    def print_progress(self) -> None:
        super().print_progress()
        if self.bar is not None:
            n_left = self.n_items - self.n_completed_tasks
            self.bar.update(self.bar.total - n_left - self.bar.n)


class _Shared:
    """joblib's Dask backend sends an argument only once if it is large. It cannot see inside."""

    def __init__(self, task: Callable[[Any], Any]) -> None:
        self.task = task

    def call(self, item: Any) -> Any:
        return self.task(item)

    def __sizeof__(self) -> int:
        return 2**20
