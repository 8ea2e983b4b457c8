"""
Airline passengers: autocorrelation
===================================

A trend and monthly effects leave residuals that follow one another. One lag of the response removes
most of that.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from sklearn_gamlr import (
    ForecastDisplay,
    Forecaster,
    GammaLassoRegressor,
    LagFeaturizer,
    NARefImputer,
)
from sklearn_gamlr.datasets import fetch_book_data

table = fetch_book_data("airline", backend="pandas")
dates = pd.to_datetime({"year": 1900 + table["Year"], "month": table["Month"], "day": 1})
X, y = dates.to_frame("date"), np.log(table["Passengers"])

least_squares = make_pipeline(NARefImputer(), GammaLassoRegressor(alpha=0))
calendar = pd.DataFrame({"trend": range(len(X)), "month": table["Month"].astype("category")})
without_lag = clone(least_squares).fit(calendar, y)
with_lag = Forecaster(LagFeaturizer(trend=True, seasons="month"), least_squares).fit(X, y)

terms = pd.DataFrame(with_lag.summary().table).set_index("term")
print(f"The lag's coefficient: {terms.loc['Passengers_lag1', 'coefficient']:.4f}")

residuals = {
    "Without a lag": y - without_lag.predict(calendar),
    "With one": (y - with_lag.predict(X))[1:],
}
figure, axes = plt.subplots(1, 2, figsize=(9, 3.2), sharey=True, layout="constrained")
for ax, (name, left) in zip(axes, residuals.items(), strict=True):
    print(f"{name}, consecutive residuals have a correlation of {left.autocorr():.2f}")
    ax.bar(range(1, 21), [left.autocorr(lag) for lag in range(1, 21)], zorder=2)
    ax.axhspan(-2 / np.sqrt(len(left)), 2 / np.sqrt(len(left)), color="0.9")
    ax.set(title=name, xlabel="Lag, in months", xticks=[1, 6, 12, 18])
axes[0].set(ylabel="Residual autocorrelation")
plt.show()

# %%
# A forecast feeds on its own predictions. This one has not seen the last two years.

earlier = clone(with_lag).fit(X[:-24], y[:-24])
figure, ax = plt.subplots(figsize=(8, 3.2), layout="constrained")
ForecastDisplay.from_estimator(earlier, X[-24:], y[-24:], ax=ax)
ax.set(ylabel="Log of passengers, in thousands")
plt.show()
