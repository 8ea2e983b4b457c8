"""
The path, the criteria and cross-validation
===========================================

The three plots, for the diabetes data.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_diabetes

from sklearn_gamlr import CriterionDisplay, CVDisplay, GammaLassoCV, PathDisplay

model = GammaLassoCV().fit(*load_diabetes(return_X_y=True, as_frame=True))

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(12, 3.8), layout="constrained")
PathDisplay.from_estimator(model, n_labels=5, ax=left)
CriterionDisplay.from_estimator(model, ax=middle)
CVDisplay.from_estimator(model, ax=right)
plt.show()
