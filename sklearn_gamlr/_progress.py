"""Progress bars, and joblib tasks that advance one."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from joblib import Parallel


@contextmanager
def progress_bar(verbose: bool, unit: str, title: str = "Gamma lasso") -> Iterator[Any]:
    if not verbose:
        yield None
        return
    from tqdm.auto import tqdm  # slow to import, and seldom needed

    with tqdm(desc=title, unit=unit) as bar:
        yield bar


def run_tasks(tasks: list[Any], n_jobs: int | None, bar: Any) -> list[Any]:
    """The results of joblib's delayed calls, in order. `bar` may be None."""
    results = []
    if bar is not None:
        bar.total = bar.n + len(tasks)
    for result in Parallel(n_jobs, prefer="threads", return_as="generator")(tasks):
        results.append(result)
        if bar is not None:
            bar.update()
    return results
