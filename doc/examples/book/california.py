"""
California: income, house values and place
==========================================

Rich people live in expensive places. How much do house values rise with income, among neighbours?
"""

import matplotlib.pyplot as plt
import numpy as np

from sklearn_gamlr import GammaLassoRegressor, LocalGPRegressor
from sklearn_gamlr.datasets import fetch_book_data

tracts = fetch_book_data("calcensus", backend="pandas")
X = tracts[["longitude", "latitude"]].assign(income=np.log(tracts["medianIncome"]))
y = np.log(tracts["medianHouseValue"])

plain = GammaLassoRegressor(alpha=0).fit(X[["income"]], y)
local = LocalGPRegressor(GammaLassoRegressor(alpha=0)).fit(X, y)
book = LocalGPRegressor(
    GammaLassoRegressor(alpha=0),
    method="alc",
    kernel="squared_exponential",
    nugget=1e-4,
    local_mean=False,
    leave_one_out=False,
).fit(X, y)

print(f"Elasticity, ignoring place:    {plain.coef_[0]:.3f}")
print(f"Among neighbours:              {local.estimator_.coef_[0]:.3f}")
print(f"The same, by the book's method: {book.estimator_.coef_[0]:.3f}")

# %%
# On held-out tracts, the plain model's errors form a map, and the local model's hardly do.

is_new = np.arange(len(X)) % 5 == 0
seen, new = X[~is_new], X[is_new]
predictions = {
    "Income alone": plain.fit(seen[["income"]], y[~is_new]).predict(new[["income"]]),
    "Income and place": local.fit(seen, y[~is_new]).predict(new),
}
figure, axes = plt.subplots(1, 2, figsize=(9, 4.4), sharey=True, layout="constrained")
for ax, (name, predicted) in zip(axes, predictions.items(), strict=True):
    error = y[is_new] - predicted
    dots = ax.scatter(new["longitude"], new["latitude"], 4, error, cmap="coolwarm", vmin=-1, vmax=1)
    ax.set(title=f"{name}: RMSE {np.sqrt(np.mean(error**2)):.2f}", xlabel="longitude", aspect=1.25)
axes[0].set(ylabel="latitude")
figure.colorbar(dots, ax=axes, label="Log house value, less its prediction")
plt.show()
