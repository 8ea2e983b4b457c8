"""Time NARefImputer and LagFeaturizer against scikit-learn and pandas."""

import numpy as np
import pandas as pd
import polars as pl
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder
from timing import best_of, parser, print_header, print_row

from sklearn_gamlr import LagFeaturizer, NARefImputer


def make_table(rng, n_rows, n_each):
    """Numeric columns, half of them with gaps, and as many of text with 2 to 200 levels."""
    columns = {}
    for j, count in enumerate(np.geomspace(2, 200, n_each).astype(int)):
        gaps = rng.random((2, n_rows)) < 0.1 * (j % 2)
        columns[f"number{j}"] = np.where(gaps[0], np.nan, rng.standard_normal(n_rows))
        levels = np.array([f"level {k}" for k in range(count)], dtype=object)
        columns[f"text{j}"] = np.where(gaps[1], None, rng.choice(levels, n_rows))
    return pd.DataFrame(columns)


def make_panel(rng, n_series, n_times):
    names = np.array([f"series {k}" for k in range(n_series)], dtype=object)
    dates = pd.date_range("2000-01-01", periods=n_times)
    series, times = np.divmod(rng.permutation(n_series * n_times), n_times)
    values = rng.standard_normal(len(series))
    return pd.DataFrame({"series": names[series], "date": dates[times], "value": values})


def race(name, ours, theirs):
    # In turns, so that a slow spell of the machine does not land on one side.
    ours, theirs = np.min([[best_of(call, 1)[0] for call in (ours, theirs)] for _ in range(2)], 0)
    print_row(name, f"{1000 * ours:.4g}", f"{1000 * theirs:.4g}", f"{theirs / ours:.1f}")


def race_imputers(name, X):
    peer = make_column_transformer(
        (SimpleImputer(add_indicator=True), list(X.columns[::2])),
        (OneHotEncoder(handle_unknown="ignore"), list(X.columns[1::2])),
    )
    ours, row = NARefImputer(), X[:1]
    race(name, lambda: ours.fit_transform(X), lambda: peer.fit_transform(X))
    race(f"{name}, one row", lambda: ours.transform(row), lambda: peer.transform(row))


def shift(X, lags):
    grouped = X.sort_values(["series", "date"]).groupby("series", sort=False)["value"]
    return X.assign(**{f"lag{k}": grouped.shift(k) for k in range(1, lags + 1)})


def race_lags(name, X, lags=1, convert=lambda X: X):
    ours, given = LagFeaturizer(group="series", lags=lags), convert(X)
    race(name, lambda: ours.fit_transform(given), lambda: shift(X, lags))


def main():
    rng = np.random.default_rng(parser(__doc__).parse_args().seed)
    print_header("Job", "Ours, ms", "Peer, ms", "Speed-up")
    table = make_table(rng, 1_000_000, 5)
    race_imputers("Imputer, 1,000,000 x 10", table)
    race_imputers("The same in Polars", pl.from_pandas(table))
    race_imputers("Imputer, 3,000 x 80", make_table(rng, 3000, 40))

    panel = make_panel(rng, 10_000, 100)
    race_lags("One lag, 10,000 series x 100 days", panel)
    race_lags("The same with four lags", panel, 4)
    race_lags("The same with integer series", panel.assign(series=panel["series"].factorize()[0]))
    race_lags("The same in Polars", panel, convert=pl.from_pandas)

    short, row = panel[panel["date"] < "2000-01-03"], panel[:1]
    calls = [LagFeaturizer(group="series").fit(each).transform for each in (panel, short)]
    long, short = (best_of(lambda call=call: call(row))[0] for call in calls)
    print(
        f"\nOne row's lags take {1000 * long:.2f} ms with a million rows of history, "
        f"{long / short:.2f} times as long as with 20,000."
    )


if __name__ == "__main__":
    main()
