"""Run many fits through joblib, with results that do not depend on how many run at once."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from sklearn import config_context, get_config

from .._progress import progress_bar, run_tasks
from .._solver.runtime import one_thread


def run_all(
    task: Callable[[Any], Any], items: Sequence[Any], n_jobs: int | None, title: str | None = None
) -> list[Any]:
    """With a title, show progress."""
    config = get_config()
    with progress_bar(title is not None, " fits", title or "") as bar:
        return run_tasks(partial(_run, task, config), items, n_jobs, bar)


def _run(task: Callable[[Any], Any], config: dict[str, Any], item: Any) -> Any:
    # Threads change the order of sums, and a last digit can change which segment is selected.
    with config_context(**config), one_thread():
        return task(item)
