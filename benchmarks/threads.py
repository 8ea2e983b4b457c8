"""A fit's speed on more threads, over its speed on one."""

from joblib import cpu_count
from threadpoolctl import threadpool_limits
from timing import best_of, estimator, parser, print_header, print_row, problems

if __name__ == "__main__":
    counts = [count for count in (2, 4, 8, 16, 32, 64) if count <= cpu_count()]
    args = parser(__doc__).parse_args()
    print_header("Workload", "One thread, ms", *map(str, counts))
    for name, problem in problems(args):
        seconds = []
        for count in (1, *counts):
            with threadpool_limits(count):
                seconds.append(best_of(lambda p=problem: estimator(p).fit(p.X, p.y))[0])
        ratios = (f"{seconds[0] / each:.1f}" for each in seconds[1:])
        print_row(name, f"{1000 * seconds[0]:.4g}", *ratios)
