"""Let several solvers share each pass over the data."""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue
from typing import Any

Total = Callable[[Any], Any]


def in_lockstep(total: Total, tasks: Sequence[Callable[[Total], Any]]) -> list[Any]:
    """Each task's result. Its stand-in for `total` waits for the others', and one pass serves all.

    The threads only keep the solvers' places. Every pass is made by the calling thread.
    """
    requests: SimpleQueue[Any] = SimpleQueue()
    mailboxes: list[SimpleQueue[Any]] = [SimpleQueue() for _ in tasks]

    def ask(number: int, job: Any) -> Any:
        requests.put((number, job))
        if isinstance(answer := mailboxes[number].get(), CancelledError):
            raise answer
        return answer

    with ThreadPoolExecutor(len(tasks)) as pool:
        try:
            futures = [pool.submit(task, partial(ask, k)) for k, task in enumerate(tasks)]
            for future in futures:
                future.add_done_callback(requests.put)
            n_running = len(tasks)
            while jobs := _next_jobs(requests, n_running):
                n_running = len(jobs)
                for number, answer in zip(jobs, total(partial(_each, jobs)), strict=True):
                    mailboxes[number].put(answer)
        finally:
            for mailbox in mailboxes:
                mailbox.put(CancelledError())
    return [future.result() for future in futures]


def _next_jobs(requests: SimpleQueue[Any], n_running: int) -> dict[int, Any]:
    """Wait until each running task has asked for a pass or ended. Raise what any has raised."""
    jobs = {}
    for _ in range(n_running):
        if isinstance(request := requests.get(), tuple):
            jobs[request[0]] = request[1]
        else:
            request.result()
    return jobs


def _each(jobs: dict[int, Any], part: Any) -> tuple[Any, ...]:
    return tuple(job(part) for job in jobs.values())
