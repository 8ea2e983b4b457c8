"""
Streams and Dask
================

The same model from a stream of chunks and from a Dask cluster. It needs the ``dask`` extra.
"""

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

from sklearn_gamlr import GammaLassoClassifier, GammaLassoRegressor

# These are recipes for blocks, and no more than a few blocks exist at a time.
rng = da.random.default_rng(0)
X = rng.standard_normal((400_000, 20), chunks=(50_000, 20))
signal = X[:, :3] @ np.array([1, -0.5, 0.1])
y = signal + rng.standard_normal(len(X), chunks=50_000)
is_high = signal + rng.logistic(size=len(X), chunks=50_000) > 0

if __name__ == "__main__":  # The workers import this file.
    streamed = GammaLassoRegressor()
    for rows, response in zip(X.blocks, y.blocks, strict=True):
        streamed.partial_fit(rows.compute(), response.compute())
    print("From chunks: ", streamed.coef_[:5].round(3))

    cluster = LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster):
        print("On a cluster:", GammaLassoRegressor().fit(X, y).coef_[:5].round(3))

        classifier = GammaLassoClassifier().fit(X, is_high)
        print("Logistic:    ", classifier.coef_[0, :5].round(3))
        chances = classifier.predict_proba(X)[:, 1]  # a lazy array
        print(f"Mean probability: {chances.mean().compute():.3f}")
