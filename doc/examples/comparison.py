"""
Against scikit-learn's models
=============================

One ``GridSearchCV`` compares whole models, each of which tunes itself. The columns are the diabetes
measurements, their squares and their interactions.
"""

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.datasets import load_diabetes
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LassoCV, LinearRegression, RidgeCV
from sklearn.model_selection import GridSearchCV, RepeatedKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from sklearn_gamlr import GammaLassoCV, GammaLassoRegressor

models = {
    "GammaLassoRegressor": GammaLassoRegressor(),
    "GammaLassoRegressor, gamma=1": GammaLassoRegressor(gamma=1),
    "GammaLassoCV": GammaLassoCV(),
    "LassoCV": LassoCV(max_iter=100_000),
    "RidgeCV": RidgeCV([1, 10, 30, 100, 300, 1000]),
    "LinearRegression": LinearRegression(),
    "HistGradientBoostingRegressor": HistGradientBoostingRegressor(max_depth=2),
}
pipeline = Pipeline(
    [
        ("pairs", PolynomialFeatures(2, include_bias=False)),
        ("scale", StandardScaler()),
        ("model", GammaLassoRegressor()),
    ]
)
folds = RepeatedKFold(n_splits=5, n_repeats=2, random_state=0)
search = GridSearchCV(pipeline, {"model": list(models.values())}, cv=folds)
search.fit(*load_diabetes(return_X_y=True))

results = pd.DataFrame(search.cv_results_, index=list(models)).sort_values("mean_test_score")
print(results[["mean_test_score", "std_test_score", "mean_fit_time"]][::-1].round(3))

# %%
# The bars span one standard deviation over the folds, on each side.

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.4), sharey=True, layout="constrained")
left.errorbar(results["mean_test_score"], results.index, xerr=results["std_test_score"], fmt="o")
left.set(xlabel="R2 on held-out rows")
right.plot(1000 * results["mean_fit_time"], results.index, "o")
right.set(xlabel="Milliseconds for a fit", xscale="log")
plt.show()
