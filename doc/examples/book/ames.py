"""
Ames: house prices from a raw frame
===================================

The frame has text, categories and gaps. ``NARefImputer`` turns it into 339 sparse columns.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline

from sklearn_gamlr import (
    CVDisplay,
    GammaLassoCV,
    GammaLassoRegressor,
    NARefImputer,
    PathDisplay,
    bootstrap,
)
from sklearn_gamlr.datasets import fetch_book_data

X = fetch_book_data("ames", backend="pandas")
X["Lot.Area"], y = np.log(X["Lot.Area"]), np.log(X.pop("SalePrice"))
imputer = NARefImputer(categorical=["Yr.Sold", "Mo.Sold"])

by_aicc = make_pipeline(imputer, GammaLassoRegressor(min_alpha_ratio=1e-4)).fit(X, y)
print(by_aicc[-1].summary(by_aicc[:-1].get_feature_names_out(), max_rows=8))

# %%
# Cross-validation and BIC select smaller models from the same path.

by_cv = make_pipeline(imputer, GammaLassoCV(min_alpha_ratio=1e-4)).fit(X, y)
for rule in ("aicc", "min", "bic", "1se"):
    model = by_cv[-1].reselect(rule)
    size, r2 = np.count_nonzero(model.coef_), model.cv_r2_[model.best_index_]
    print(f"{rule:>4}: segment {model.best_index_}, {size} slopes, out-of-sample R2 {r2:.3f}")

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
PathDisplay.from_estimator(by_aicc, standardized=True, n_labels=4, ax=left)
CVDisplay.from_estimator(by_cv, ax=right)
plt.show()

# %%
# How sure are two houses' predicted prices? Each of the bootstrap's draws cross-validates again.

houses = X.iloc[[0, 10]]


def prices(fitted):
    return np.exp(fitted.predict(houses))


result = bootstrap(by_cv, X, y, statistic=prices, random_state=0, n_jobs=-1)
for row, price, low, high in zip(houses.index, result.estimate, *result.interval(), strict=True):
    print(f"House {row}: ${price:,.0f}, with a 95% interval from ${low:,.0f} to ${high:,.0f}")
