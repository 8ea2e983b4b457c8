"""
A panel: what does price do to avocado sales?
=============================================

The Hass Avocado Board's weekly sales by market, from the book's data. Large markets differ from
small ones, and a holiday moves every market at once. Fixed effects take out both, so that a price
is compared only with that market's usual one and with that week's elsewhere.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sklearn_gamlr import DoubleML
from sklearn_gamlr.datasets import fetch_book_data

hass = fetch_book_data("hass", backend="pandas")
totals = "TotalUS California GreatLakes Midsouth Northeast Plains SouthCentral Southeast West"
hass = hass[~hass["region"].isin(totals.split())]  # These add up the other markets.
hass = hass.assign(week=pd.to_datetime(hass["date"], format="%m/%d/%Y")).sort_values("week")

X = hass[["region", "week"]].assign(log_price=np.log(hass["asp"]))
y = np.log(hass["units"])

# Stores set prices by recent demand, so the last eight weeks are controls. Their gaps can stay.
lags = pd.DataFrame({"price": X["log_price"], "sales": y}).groupby(X["region"]).shift(range(1, 9))
both, clusters = ["region", "week"], X[["region", "week"]]

studies = {
    "no controls": (None, X[["log_price"]]),
    "market effects": ("region", X[["log_price", "region"]]),
    "market and week effects": (both, X),
    "both, and recent weeks": (both, X.join(lags)),
}
models = {
    name: DoubleML(treatment="log_price", fixed_effects=effects).fit(data, y, groups=clusters)
    for name, (effects, data) in studies.items()
}
print(models["both, and recent weeks"].summary())


def draw(ax, labels, effects, bounds):
    ax.hlines(labels, *np.transpose(bounds))
    ax.plot(effects, labels, "o", markersize=4)
    ax.set(xlabel="price elasticity, with its 95% interval", ylim=(len(labels) - 0.5, -0.5))


_, ax = plt.subplots(figsize=(7, 2.4), layout="constrained")
effects = [model.coef_[0] for model in models.values()]
draw(ax, list(models), effects, [model.conf_int()[0] for model in models.values()])
plt.show()

# %%
# ``effect_modifiers`` gives each market its own elasticity. One market is one cluster, so these
# errors are clustered by month instead.

by_market = DoubleML(treatment="log_price", fixed_effects=both, effect_modifiers="region")
by_market.fit(X.join(lags), y, groups=X["week"].dt.to_period("M"))

order = by_market.coef_.argsort()
markets = [by_market.treatment_names_[j].removeprefix("log_price:region_") for j in order]
_, ax = plt.subplots(figsize=(7, 8), layout="constrained")
draw(ax, markets, by_market.coef_[order], by_market.conf_int()[order])
ax.axvline(effects[-1], color="gray", linestyle=":", label="all markets")
ax.legend()
plt.show()

# %%
# These are causal only if no local shock to demand also moves that week's price. An advertised
# sale would be one, and the data do not record those.
