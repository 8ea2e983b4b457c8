"""
Semiconductors: overfitting, and three cures
============================================

Only 100 of 1,477 chips fail, and there are 200 signals. The model with all of them fits well, and
predicts far worse than the overall failure rate does.
"""

import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control, norm
from sklearn.model_selection import StratifiedKFold

from sklearn_gamlr import AICcSelector, GammaLassoClassifier, deviance_r2_score
from sklearn_gamlr.datasets import fetch_book_data

# In some folds the full model separates the classes, which is part of the lesson.
warnings.filterwarnings("ignore", "Unpenalized columns separate")

chips = fetch_book_data("semiconductor", backend="pandas")
y, X = chips.pop("fail").to_numpy(), chips.to_numpy()


def cut_by_false_discovery_rate(full, X, y):
    """Refit the signals whose Wald tests pass the Benjamini-Hochberg rule at 10%."""
    Z = np.column_stack([np.ones(len(X)), X])
    information = Z.T @ (Z * full.predict_proba(X).prod(axis=1, keepdims=True))
    z = full.coef_[0] / np.sqrt(np.diag(np.linalg.inv(information)))[1:]
    is_kept = false_discovery_control(2 * norm.sf(np.abs(z))) <= 0.1
    return GammaLassoClassifier(alpha=0, penalty_factor=np.where(is_kept, 1, np.inf)).fit(X, y)


def fit_all(X, y):
    full = GammaLassoClassifier(alpha=0).fit(X, y)
    return {
        "Full": full,
        "FDR cut": cut_by_false_discovery_rate(full, X, y),
        "Forward stepwise": AICcSelector(search="forward", criterion="bic").fit(X, y),
        "Lasso": GammaLassoClassifier().fit(X, y),
    }


def r2(model, X, y):
    return deviance_r2_score(y, model.predict_proba(X), family="binomial")


# %%
# Every choice, the selection of signals included, is made again inside each fold. The forward
# search stops by BIC. By AIC it would keep 62 signals.

held_out = pd.DataFrame(
    {name: r2(model, X[test], y[test]) for name, model in fit_all(X[train], y[train]).items()}
    for train, test in StratifiedKFold(10, shuffle=True, random_state=0).split(X, y)
)
table = pd.DataFrame(
    {"signals": np.count_nonzero(model.coef_), "R2 in sample": r2(model, X, y), "model": name}
    for name, model in fit_all(X, y).items()
).set_index("model")
print(table.assign(**{"R2 out of sample": held_out.mean()}).round(3))

figure, (left, right) = plt.subplots(
    1, 2, figsize=(8, 3.5), width_ratios=[1, 3], layout="constrained"
)
for ax, scores in ((left, held_out[["Full"]]), (right, held_out.drop(columns="Full"))):
    scores.boxplot(ax=ax, grid=False)
    ax.axhline(0, color="grey", linewidth=0.8)
left.set(ylabel="R2 in each held-out fold")
plt.show()
