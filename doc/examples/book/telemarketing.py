"""
Telemarketing: the length of a call
===================================

Who subscribes to a bank's term deposit? The model has every level, every pairwise interaction, and
the square of the call's length.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures

from sklearn_gamlr import GammaLassoClassifier, NARefImputer, bootstrap
from sklearn_gamlr.datasets import fetch_book_data

X = fetch_book_data("telemarketing", backend="pandas")
y = X.pop("subscribe")

pairs = make_pipeline(NARefImputer(), PolynomialFeatures(interaction_only=True, include_bias=False))
square = FunctionTransformer(np.square, feature_names_out="one-to-one")
features = make_union(pairs, make_column_transformer((square, ["durmin"])))
model = make_pipeline(features, GammaLassoClassifier(min_alpha_ratio=0.01))

names = model.fit(X, y)[0].get_feature_names_out().tolist()
print(model[-1].summary([name.split("__")[-1] for name in names[:-1]] + ["durmin^2"], max_rows=8))

# %%
# The parametric bootstrap simulates new responses, and its basic interval corrects some of the
# lasso's shrinkage.

columns = [names.index("pipeline__durmin"), -1]
minutes = np.linspace(0, 30, 61)


def effect(fitted):
    """The change in log odds from the duration's own two terms, without its interactions."""
    linear, quadratic = fitted[-1].coef_[0, columns]
    return linear * minutes + quadratic * minutes**2


result = bootstrap(model, X, y, statistic=effect, method="parametric", random_state=0, n_jobs=-1)
ax = result.plot(method="basic", x=minutes)
ax.set(xlabel="Length of the call, in minutes", ylabel="Change in the log odds of a sale")
plt.show()
