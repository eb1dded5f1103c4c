// The first script of each frame. It is copied there as text, so it can use nothing from around it.
export function insideFrame() {
  const tell = (message) => parent.postMessage(message, "*");
  const measure = () => tell({ height: Math.ceil(document.documentElement.getBoundingClientRect().height) });

  // A content security policy does not cover these.
  delete window.RTCPeerConnection;
  delete window.webkitRTCPeerConnection;

  addEventListener("securitypolicyviolation", (event) => {
    if (/^(http|ws)/.test(event.blockedURI)) tell({ blocked: true });
  });
  // Following a link would replace the output by the browser's refusal.
  addEventListener("click", (event) => {
    if (event.target.closest?.("a[href]:not([download])")) event.preventDefault();
  });
  addEventListener("DOMContentLoaded", () => {
    new ResizeObserver(measure).observe(document.documentElement);
    measure();
    tell({ ready: true });
  });

  // WebGL traces compile their shaders through eval, which an App's host forbids.
  function hasWebGL() {
    try {
      return Boolean(new Function("return 1")() && document.createElement("canvas").getContext("webgl"));
    } catch {
      return false;
    }
  }

  const plotlyConfig = { displaylogo: false, responsive: true, modeBarButtonsToRemove: ["toImage"] }; // a frame cannot download

  const libraries = {
    async plotly(target, { data = [], layout = {}, frames, config }) {
      const solid = /gl$|3d$|^(surface|cone|streamtube|volume|isosurface|splom|parcoords)$/;
      if (data.some((trace) => solid.test(trace.type)) && !hasWebGL()) {
        for (const trace of data) trace.type = trace.type?.replace(/^(scatter|scatterpolar)gl$/, "$1");
        if (data.some((trace) => solid.test(trace.type))) throw new Error("it needs WebGL, which is not available here");
      }
      target.style.height = `${layout.height ?? 450}px`;
      await Plotly.newPlot(target, { data, layout, frames, config: { ...plotlyConfig, ...config } });
    },
    vega: (target, spec) => vegaEmbed(target, spec, { ast: true, actions: false, renderer: "svg" }),
    bokeh: (target, item) => Bokeh.embed.embed_item(item, target.id),
  };

  addEventListener("message", async ({ source, data: { kind, scripts, spec } }) => {
    if (source !== parent || !Object.hasOwn(libraries, kind)) return;
    try {
      for (const text of scripts) document.head.append(Object.assign(document.createElement("script"), { text }));
      const target = document.body.appendChild(Object.assign(document.createElement("div"), { id: "chart" }));
      await libraries[kind](target, JSON.parse(spec));
      measure();
      tell({ drawn: true });
    } catch (error) {
      tell({ failed: String(error?.message ?? error) });
    }
  });
}
