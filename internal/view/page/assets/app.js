// The MCP App: one cell's rich output inside a chat. Every call mounts it, so it starts empty and without height.
import { caution, dataURL, decoded, find, fromBase64 } from "./dom.js";
import { enliven } from "./outputs.js";

const answerWait = 60_000;
const awaited = new Map();
let requests = 0;
let host = {};

const post = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");

function ask(method, params) {
  const id = ++requests;
  post({ id, method, params });
  return new Promise((resolve, reject) => {
    awaited.set(id, ({ result, error }) => (error ? reject(new Error(error.message)) : resolve(result)));
    setTimeout(() => reject(new Error("the client did not answer")), answerWait);
  }).finally(() => awaited.delete(id));
}

// Hosts limit the size of a result, so a resource comes in parts.
async function readParts(key) {
  const parts = [];
  for (let more = true; more; ) {
    const { contents } = await ask("resources/read", { uri: `ui://amkernel/cell/${key}/${parts.length}` });
    const part = JSON.parse(contents[0].text);
    parts.push(fromBase64(part.data));
    more = part.more;
  }
  return new Uint8Array(await new Blob(parts).arrayBuffer());
}

const outputs = enliven({
  blob: readParts,
  async save(name, content) {
    const blob = (await dataURL(content)).split(",")[1];
    const resource = { uri: `file:///${encodeURIComponent(name)}`, mimeType: content.type || "application/octet-stream", blob };
    const { isError } = await ask("ui/download-file", { contents: [{ type: "resource", resource }] });
    if (isError) throw new Error("the client declined");
  },
});

// Some hosts pass on nothing but the text, so that is where the id is: last, after anything that the cell printed.
async function showResult({ content = [] }) {
  const id = /\[view ([\w.]+)\]$/.exec(content.findLast((block) => block.type === "text")?.text ?? "")?.[1];
  if (!id || !host.serverResources) return;
  const cells = find("#cells");
  try {
    cells.innerHTML = decoded(await readParts(`${id}/markup`));
    await outputs.wake(cells);
  } catch (error) {
    caution(cells, `This cell's output cannot be shown: ${error.message}.`);
  }
}

// A link in Markdown would otherwise replace the App.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  if (!link) return;
  event.preventDefault();
  if (host.openLinks && /^https?:/.test(link.href)) ask("ui/open-link", { url: link.href });
});

function followHost({ theme }) {
  if (theme) document.documentElement.dataset.theme = theme;
}

const notifications = { "ui/notifications/tool-result": showResult, "ui/notifications/host-context-changed": followHost };

addEventListener("message", ({ source, data }) => {
  if (source !== parent || data?.jsonrpc !== "2.0") return;
  const { id, method, params = {} } = data;
  if (!method) awaited.get(id)?.(data);
  else if (Object.hasOwn(notifications, method)) notifications[method](params);
  else if (method === "ping" || method === "ui/resource-teardown") post({ id, result: {} });
  else if (id !== undefined) post({ id, error: { code: -32601, message: `${method} is not supported` } });
});

const greeting = await ask("ui/initialize", {
  appInfo: { name: "amkernel", version: "1" },
  appCapabilities: { availableDisplayModes: ["inline"] },
  protocolVersion: "2026-01-26",
});
host = greeting.hostCapabilities ?? {};
followHost(greeting.hostContext ?? {});
document.body.classList.add("scripted");
document.body.classList.toggle("no-downloads", !host.downloadFile);
post({ method: "ui/notifications/initialized", params: {} });

function reportHeight() {
  post({ method: "ui/notifications/size-changed", params: { height: Math.ceil(document.body.getBoundingClientRect().height) } });
}
// A frame without height may not be rendered, and then only the second of these hears of a change.
new ResizeObserver(reportHeight).observe(document.body);
new MutationObserver(reportHeight).observe(document.body, { childList: true, subtree: true });
reportHeight();
