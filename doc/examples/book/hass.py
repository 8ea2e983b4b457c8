"""
Hass avocados: a panel
======================

Weekly sales in many regions, in no particular order. Lags are looked up by region and date, and
each region gets its own intercept.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

from sklearn_gamlr import Forecaster, GammaLassoRegressor, LagFeaturizer, NARefImputer
from sklearn_gamlr.datasets import fetch_book_data

table = fetch_book_data("hass", backend="pandas")
dates = pd.to_datetime(table["date"], format="%m/%d/%Y")
X, y = table[["region"]].assign(date=dates, price=np.log(table["asp"])), np.log(table["units"])

least_squares = make_pipeline(NARefImputer(), GammaLassoRegressor(alpha=0))
model = Forecaster(LagFeaturizer(group="region"), least_squares).fit(X, y)

coef = pd.DataFrame(model.summary().table).set_index("term")["coefficient"]
print(coef[["units_lag1", "price", "price_lag1"]].round(4).to_string(header=False))
lasting = (coef["price"] + coef["price_lag1"]) / (1 - coef["units_lag1"])
print(
    f"The elasticity is {coef['price']:.2f} in the first week, and {lasting:.2f} in the long run."
)

# %%
# Forecasts of one region's next 20 weeks show the same. Sales fall at once when the price rises for
# good, and then recover about half of the loss.

last = X.loc[X["date"].idxmax()]
weeks = pd.date_range(last["date"], periods=21, freq="7D")[1:]
future = pd.DataFrame({"region": last["region"], "date": weeks, "price": last["price"]})
change = model.predict(future.assign(price=last["price"] + np.log(1.1))) - model.predict(future)

figure, ax = plt.subplots(figsize=(7, 3.2), layout="constrained")
ax.bar(range(1, 21), 100 * np.expm1(change))
ax.set(xlabel="Week of a 10% higher price", ylabel="Change in sales, %", xticks=[1, 5, 10, 15, 20])
plt.show()
