// The cells that the doors show, by title: a small analysis, and output that tries to get out of its place.

export const analysis = {
  "Load the orders": `import numpy as np, pandas as pd
from IPython.display import HTML, Markdown

rng = np.random.default_rng(7)
orders = pd.DataFrame({
    "day": pd.date_range("2025-01-01", periods=360).repeat(4),
    "region": ["North", "South", "East", "West"] * 360,
    "units": rng.integers(5, 60, 1440),
})
orders["revenue"] = (orders.units * np.linspace(18, 31, 1440) * np.tile([1.4, 1.1, 0.8, 0.6], 360)).round(2)
monthly = orders.groupby([orders.day.dt.to_period("M").dt.start_time, "region"]).revenue.sum().reset_index()
print(f"{len(orders):,} orders")  # one for each day and region
orders`,
  "Revenue by month": `import plotly.express as px
display(Markdown("Revenue rose in **every region**, and the North earns the most."))
px.line(monthly, x="day", y="revenue", color="region", template="plotly_white", height=340).show()`,
  "Units against revenue": `px.scatter(orders, x="units", y="revenue", render_mode="webgl")`,
  "Totals by region": `import altair as alt
alt.Chart(monthly, title="Totals").mark_bar().encode(x="sum(revenue)", y="region")`,
  "Daily units": `from bokeh.plotting import figure, show
p = figure(title="Units", height=250)
p.vbar(x=[1, 2, 3], top=[4, 7, 5], width=0.8, color="#ff0000")
show(p)`,
  "Order sizes": `import matplotlib.pyplot as plt
plt.figure(figsize=(6, 2.5)); plt.hist(orders.units);`,
  "Summary to keep": `totals = orders.groupby("region")[["units", "revenue"]].sum()
artifact("totals.csv", totals.to_csv(), mime_type="text/csv")
totals.style.format("{:,.0f}").background_gradient()`,
};

// `trap` is the address of the test's own server, which nothing may reach.
export const hostile = (trap) => ({
  "<img src=x onerror=top.broken=1>": `text = "</script></pre><img src=x onerror=top.broken=1>"
print(text)
display(Markdown(text + " [link](javascript:top.broken=1) ![picture](${trap}/markdown)"))
display('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><script>top.broken=1</script></svg>', mime_type="image/svg+xml")
artifact("..a\\u202e:b.txt", text)
pd.DataFrame({text: ["=1+1", "@cmd", text], "n": [-1.5, None, 10]})`,
  "Reach out": `HTML('''<img src="${trap}/img"><link rel=stylesheet href="${trap}/css"><iframe src="${trap}/frame"></iframe><p id=found></p>
<script>
const tried = (read) => { try { return String(read()) } catch { return "refused" } };
fetch("${trap}/fetch").catch(() => "refused").then((fetched) => found.textContent = JSON.stringify({
  fetched, page: tried(() => parent.document.title), storage: tried(() => sessionStorage.token), addresses: document.baseURI + document.referrer,
}));
</script>''')`,
  Leave: `HTML('<script>location = "${trap}/navigation"</script>')`,
});
