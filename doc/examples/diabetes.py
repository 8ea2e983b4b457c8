"""
A first model
=============

Which measurements, and which of their interactions, predict the course of diabetes?

The data come with scikit-learn, so nothing is downloaded, and no extra is needed.
"""

from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from sklearn_gamlr import GammaLassoRegressor

data = load_diabetes(scaled=False)
X_train, X_test, y_train, y_test = train_test_split(data.data, data.target, random_state=0)

pipeline = make_pipeline(
    StandardScaler(), PolynomialFeatures(2, include_bias=False), GammaLassoRegressor()
)
pipeline.fit(X_train, y_train)

print(pipeline[-1].summary(pipeline[:-1].get_feature_names_out(data.feature_names)))
print(f"\nR2 on held-out rows: {pipeline.score(X_test, y_test):.3f}")
