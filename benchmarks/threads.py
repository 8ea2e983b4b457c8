"""A fit's speed on more threads over its speed on one, and its time beside a busy thread."""

import threading
import timeit
from statistics import median

from joblib import cpu_count
from threadpoolctl import threadpool_limits
from timing import best_of, estimator, parser, print_header, print_row, problems


def beside_a_busy_thread(call):
    """The median time. The least would be that of a call that was lucky with the GIL."""
    stop = threading.Event()

    def spin():
        while not stop.is_set():
            pass

    threading.Thread(target=spin).start()
    try:
        return median(timeit.repeat(call, number=1, repeat=7))
    finally:
        stop.set()


if __name__ == "__main__":
    counts = [count for count in (2, 4, 8, 16, 32, 64) if count <= cpu_count()]
    args = parser(__doc__).parse_args()
    print_header("Workload", "One thread, ms", *map(str, counts), "Slowdown beside a busy thread")
    for name, problem in problems(args):

        def fit(problem=problem):
            estimator(problem).fit(problem.X, problem.y)

        seconds = []
        for count in (1, *counts):
            with threadpool_limits(count):
                seconds.append(best_of(fit)[0])
        ratios = [seconds[0] / each for each in seconds[1:]]
        alone = median(timeit.repeat(fit, number=1, repeat=7))
        ratios.append(beside_a_busy_thread(fit) / alone)
        print_row(name, f"{1000 * seconds[0]:.4g}", *(f"{each:.1f}" for each in ratios))
