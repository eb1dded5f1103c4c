// The live page: follows one session of the history, by asking its server what is new.
import { counted, element, find, findAll, saveInBrowser } from "./dom.js";
import { enliven } from "./outputs.js";
import { allCells, appendCell, applyUpdates, cellsChanged, localTime, localTimes, showsCode, startReading } from "./reading.js";

const pause = 350;
const listEvery = 3000;
const nearEnd = 80; // pixels from the end within which the page follows new output

// A frame can read the address of the page around it, so the token leaves the address before there is any frame.
const address = new URL(location);
const token = address.searchParams.get("token") ?? sessionStorage.getItem("token") ?? "";
sessionStorage.setItem("token", token);
address.searchParams.delete("token");
history.replaceState(null, "", address);

async function get(path) {
  const response = await fetch(path, { headers: { Authorization: `Bearer ${encodeURIComponent(token)}` } }).catch(() => {
    throw new Error("amkernel has stopped serving this page, so it no longer follows the kernel. Run “amkernel view” for a new one");
  });
  if (!response.ok) throw new Error((await response.text()).trim());
  return response;
}

const outputs = enliven({ blob: async (key) => new Uint8Array(await (await get(`/blob/${key}`)).arrayBuffer()), save: saveInBrowser });
const seen = { session: "", after: 0, running: "", title: "" };
const sources = new WeakMap(); // the markup that each part of a running cell came as

function say(id, text) {
  const place = find(id);
  if (place.textContent !== text) place.textContent = text;
  place.hidden = !text;
}

// Leaves a list alone if it is as it was, so that it keeps the focus.
function fill(id, items) {
  const list = element("ol", {}, ...items);
  if (!list.isEqualNode(find(`${id} ol`))) find(`${id} ol`).replaceWith(list);
  find(id).hidden = items.length === 0;
}

// Outputs that have not changed stay as they are: a chart keeps its zoom, and a table its order.
function patchOutputs(old, fresh) {
  const spare = [...old.children];
  const wanted = [...fresh.children].map((part) => {
    const same = spare.findIndex((each) => sources.get(each) === sources.get(part));
    return same >= 0 ? spare.splice(same, 1)[0] : part;
  });
  for (const part of spare) part.remove();
  for (const [place, part] of wanted.entries()) {
    if (old.children[place] === part) continue;
    old.insertBefore(part, old.children[place] ?? null);
    part.scrollTop = part.scrollHeight;
  }
}

function putCell(markup) {
  const fresh = element("template", { innerHTML: markup }).content.firstElementChild;
  const old = document.getElementById(fresh.id);
  const running = fresh.dataset.status === "running";
  localTimes(fresh);
  if (old || running) for (const part of find(".outputs", fresh).children) sources.set(part, part.outerHTML);
  if (old) {
    old.dataset.status = fresh.dataset.status;
    find("header", old).replaceWith(find("header", fresh));
    patchOutputs(find(".outputs", old), find(".outputs", fresh));
  } else {
    find(".code", fresh)?.toggleAttribute("open", showsCode());
    appendCell(fresh);
  }
  outputs.watch(old ?? fresh);
  if (!running) applyUpdates(old ?? fresh, outputs);
}

function markUndone(ids) {
  for (const id of ids) {
    const cell = document.getElementById(`cell-${id}`);
    if (!cell || cell.classList.contains("undone")) continue;
    cell.classList.add("undone");
    find(".facts", cell).before(element("span", { className: "badge", title: "A restore went back to before this cell" }, "Undone"));
  }
}

function variableItem({ name, type, brief }) {
  const description = [type, brief].filter(Boolean).join(" ");
  return element("li", { title: `${name}: ${description}` }, element("code", {}, name), element("small", {}, description));
}

function sessionItem({ id, kernel, live, updated, cells, title }) {
  const when = live ? kernel : `${kernel}, ${localTime.format(new Date(updated))}`;
  const name = element("span", { className: live ? "running-mark" : "" }, when);
  const detail = element("small", {}, [counted(cells, "cell"), title].filter(Boolean).join(" · "));
  return element("li", {}, element("a", { href: `?session=${id}`, ariaCurrent: id === seen.session ? "page" : null }, name, detail));
}

async function listSessions() {
  const sessions = (await (await get("/sessions")).json()) ?? [];
  fill("#kernels", sessions.filter(({ live }) => live).map(sessionItem));
  fill("#earlier", sessions.filter(({ live }) => !live).map(sessionItem));
}

function describe({ workspace, session }) {
  seen.title = workspace;
  document.title = `${workspace} · amkernel`;
  say("h1", workspace);
  say("#summary", session ? `Kernel ${session.kernel} · ${counted(allCells().length, "cell")} · ${session.live ? "live" : "ended"}` : "");
  const empty = !find("#cells").firstChild;
  say(
    "#empty",
    !empty ? "" : session?.live === false ? "This session has no cells." : "No cell has run here yet. Cells will appear as they do.",
  );
  for (const button of findAll("[data-export]")) button.disabled = empty;
}

// Returns whether there is more to fetch at once.
async function follow() {
  const query = new URLSearchParams(address.search);
  for (const name of ["after", "running"]) query.set(name, seen[name]);
  query.set("showing", seen.session);
  const news = await (await get(`/news?${query}`)).json();
  if ((news.session?.id ?? "") !== seen.session) find("#cells").replaceChildren();
  const following = !seen.loading && scrollY > 0 && scrollY + innerHeight >= document.body.scrollHeight - nearEnd;
  const changed = [...(news.cells ?? []), ...(news.running ? [news.running] : [])];
  changed.forEach(putCell);
  markUndone(news.undone ?? []);
  Object.assign(seen, { session: news.session?.id ?? "", after: news.after, running: news.runningSum, loading: news.more });
  const dataFirst = (a, b) => !a.brief - !b.brief;
  if (news.variables) fill("#variables", news.variables.sort(dataFirst).map(variableItem));
  describe(news);
  if (changed.length) cellsChanged();
  if (changed.length && following) scrollTo(0, document.body.scrollHeight);
  return news.more;
}

async function exportAs(button) {
  const kind = button.dataset.export;
  try {
    saveInBrowser(`${seen.title}.${kind}`, await (await get(`/export/${seen.session}/${kind}`)).blob());
  } catch (error) {
    alert(`The export failed: ${error.message}.`);
  }
}

startReading(outputs);
for (const button of findAll("[data-export]")) button.addEventListener("click", () => exportAs(button));
for (let listed = -Infinity, first = true; ; ) {
  let wait = document.hidden ? 10 * pause : pause;
  try {
    if (await follow()) continue;
    if (first) document.getElementById(location.hash.slice(1))?.scrollIntoView();
    first = false;
    if (performance.now() - listed > listEvery) {
      await listSessions();
      listed = performance.now();
    }
    say("#trouble", "");
  } catch (error) {
    say("#trouble", `${error.message}.`);
    wait = listEvery;
  }
  await new Promise((resolve) => setTimeout(resolve, wait));
}
