"""An ordinary analysis, which every contender runs."""

# ruff: noqa: E402

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

# %%
rng = np.random.default_rng(1)
rows = 200_000

# %%
sales = pd.DataFrame(
    {
        "day": pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(0, 365, rows), unit="D"),
        "region": rng.choice(["north", "south", "east", "west"], rows),
        "price": rng.lognormal(3, 0.5, rows).round(2),
        "units": rng.poisson(3, rows) + 1,
        "discount": np.where(rng.random(rows) < 0.05, np.nan, rng.choice([0, 0.1, 0.25], rows)),
    }
)

# %%
sales.head()

# %%
sales.describe()

# %%
sales.isna().sum()

# %%
sales["discount"] = sales["discount"].fillna(0)
sales["revenue"] = sales["price"] * sales["units"] * (1 - sales["discount"])

# %%
sales["revenue"].plot.hist(bins=50)
plt.show()

# %%
sales.groupby("region")["revenue"].agg(["mean", "sum", "count"])

# %%
daily = sales.groupby("day")["revenue"].sum()

# %%
daily.rolling(7).mean().plot(title="Weekly mean")
plt.show()

# %%
sales["month"] = sales["day"].dt.month
sales.pivot_table("revenue", "month", "region", "sum").round()

# %%
sales.groupby("month")["revenue"].sum().plot.bar()
plt.show()

# %%
sales[["price", "units", "discount", "revenue"]].corr()

# %%
limit = sales["revenue"].quantile(0.99)
print(f"{(sales['revenue'] > limit).sum()} rows are above {limit:.0f}")

# %%
usual = sales[sales["revenue"] <= limit]

# %%
usual.sample(2000, random_state=1).plot.scatter("price", "revenue", s=4)
plt.show()

# %%
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split

# %%
features = pd.get_dummies(usual[["price", "units", "discount", "region"]], dtype=float)

# %%
x_train, x_test, y_train, y_test = train_test_split(features, usual["revenue"], random_state=1)

# %%
linear = LinearRegression().fit(x_train, y_train)

# %%
linear.score(x_test, y_test)

# %%
dict(zip(features, linear.coef_.round(2).tolist()))

# %%
boosted = HistGradientBoostingRegressor(max_iter=40, random_state=1).fit(x_train, y_train)

# %%
boosted.score(x_test, y_test)

# %%
errors = y_test - boosted.predict(x_test)
errors.describe()

# %%
errors.plot.hist(bins=60)
plt.show()

# %%
errors.abs().groupby(x_test["units"]).mean().plot(marker="o")
plt.show()

# %%
summary = usual.groupby(["region", "month"])["revenue"].sum().round()
summary.to_csv("summary.csv")

# %%
summary.nlargest(5)
