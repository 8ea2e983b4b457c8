"""
What gamma does
===============

The lasso shrinks every coefficient by about as much, so it must choose between bias and false
discoveries. A gamma above 0 shrinks large coefficients less, and can then afford a penalty that
keeps the noise out.

Each of 100 data sets has 500 rows and 100 correlated columns, of which ten matter. AICc selects
every model.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sklearn_gamlr import GammaLassoRegressor

rng = np.random.default_rng(0)
truth = np.zeros(100)
truth[::10] = np.geomspace(2, 0.3, 10) * np.resize([1, -1], 10)
is_real = truth != 0
covariance = 0.5 ** np.abs(np.subtract.outer(np.arange(100), np.arange(100)))

records = []
for _ in range(100):
    X = rng.multivariate_normal(np.zeros(100), covariance, 500)
    y = X @ truth + rng.normal(0, 1.5, 500)
    for gamma in (0, 1, 3, 10, 30, np.inf):
        coef = GammaLassoRegressor(gamma=gamma).fit(X, y).coef_
        error = coef - truth
        records.append(
            {
                "gamma": f"{gamma:g}",
                "Bias toward zero": -np.mean((error * np.sign(truth))[is_real]),
                "False discoveries": np.count_nonzero(coef[~is_real]),
                "Excess squared error": error @ covariance @ error,
            }
        )

results = pd.DataFrame(records).groupby("gamma", sort=False)
print(results.mean().round(3))

# %%
# The bars span two standard errors on each side. At ``gamma=inf`` a column is unpenalized once it
# has entered, and the path is close to forward stepwise regression. Its degrees of freedom then
# count the columns but not the search for them, so AICc lets noise back in.

figure, axes = plt.subplots(1, 3, figsize=(10, 3.2), layout="constrained")
for ax, (name, mean) in zip(axes, results.mean().items(), strict=True):
    ax.errorbar(mean.index, mean, 2 * results.sem()[name], fmt="o-")
    ax.axhline(0, color="grey", linewidth=0.8)
    ax.set(xlabel="gamma", title=name)
plt.show()
