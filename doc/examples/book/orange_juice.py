"""
Orange juice: price elasticities
================================

How do a brand's sales respond to its price, and does advertising change that? ``alpha=0`` gives
least squares, with a line for each brand, with and without an advertisement.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from sklearn_gamlr import GammaLassoRegressor, NARefImputer
from sklearn_gamlr.datasets import fetch_book_data

oj = fetch_book_data("oj", backend="pandas")
X, y = oj[["brand", "ad"]].assign(log_price=np.log(oj["price"])), np.log(oj["sales"])

products = PolynomialFeatures(3, interaction_only=True, include_bias=False)
model = make_pipeline(NARefImputer(), products, GammaLassoRegressor(alpha=0)).fit(X, y)
path = model[-1].path_
print(f"Deviance {path.deviance[-1]:.2f}, of {path.null_deviance:.2f}: R2 {model.score(X, y):.4f}")

cases = X[["brand", "ad"]].drop_duplicates()
slopes = model.predict(cases.assign(log_price=1.0)) - model.predict(cases.assign(log_price=0.0))
print(pd.Series(slopes, pd.MultiIndex.from_frame(cases)).unstack().round(2))

# %%
# Advertised juice sells more, to shoppers who care more about the price.

figure, axes = plt.subplots(1, 3, figsize=(10, 3.4), sharex=True, sharey=True, layout="constrained")
for ax, (brand, rows) in zip(axes, X.groupby("brand"), strict=True):
    for ad, shown in rows.sort_values("log_price").groupby("ad"):
        ax.scatter(shown["log_price"], y[shown.index], s=2, alpha=0.1, color=f"C{ad}")
        ax.plot(shown["log_price"], model.predict(shown), label="advertised" if ad else "not")
    ax.set(title=brand, xlabel="log price")
axes[0].set(ylabel="log sales")
axes[0].legend()
plt.show()

# %%
# The lasso can leave the price unpenalized, and choose among the rest.

lasso = make_pipeline(NARefImputer(), GammaLassoRegressor(free="log_price"))
print(lasso.set_output(transform="pandas").fit(X, y)[-1].summary())
