"""What the safeguard costs at default settings, where it is not needed."""

from functools import partial

from timing import best_of, estimator, parser, print_header, print_row, problems


def main():
    print_header("Workload", "safeguard=False, ms", "Default, over that", "Cross-validated")
    for name, problem in problems(parser(__doc__).parse_args()):
        models = [
            estimator(problem, safeguard=safeguard).set_params(min_alpha_ratio="auto")
            for safeguard in (False, True)
        ]
        fits = [partial(model.fit, problem.X, problem.y) for model in models]
        # In turns, so that both meet the machine's slow spells.
        rounds = [[best_of(fit, 0.5)[0] for fit in fits] for _ in range(4)]
        plain, guarded = map(min, zip(*rounds, strict=True))
        has_folds = "no" if models[1].safeguard_["cv_mean"] is None else "yes"
        print_row(name, f"{1000 * plain:.4g}", f"{guarded / plain:.2f}", has_folds)


if __name__ == "__main__":
    main()
