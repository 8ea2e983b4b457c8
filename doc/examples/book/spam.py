"""
Spam: logistic regression
=========================

Which words mark an email as spam? The columns say whether a word or character appears.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from sklearn_gamlr import GammaLassoClassifier, deviance_r2_score
from sklearn_gamlr.datasets import fetch_book_data

X = fetch_book_data("spam", backend="pandas")
y = X.pop("spam")

full = GammaLassoClassifier(alpha=0).fit(X, y)
coef = pd.Series(full.coef_[0], X.columns)
print(f"Deviance without a penalty: {full.path_.deviance[-1]:.2f}")
for word in ("word_free", "word_george"):
    print(f"{word}: {coef[word]:.4f}, which multiplies the odds by {np.exp(coef[word]):.3g}")

# %%
# The lasso, judged on emails that it has not seen.

folds = StratifiedKFold(shuffle=True, random_state=0)
chance = cross_val_predict(GammaLassoClassifier(), X, y, cv=folds, method="predict_proba")[:, 1]
print(f"Out-of-sample R2: {deviance_r2_score(y, chance, family='binomial'):.3f}")
print(f"Right: {np.mean((chance > 0.5) == y):.1%}")

figure, ax = plt.subplots(figsize=(7, 3.5), layout="constrained")
ax.hist([chance[y == 0], chance[y == 1]], 20, log=True, label=["not spam", "spam"])
ax.set(xlabel="Predicted probability of spam, out of sample", ylabel="Emails")
ax.legend()
plt.show()
