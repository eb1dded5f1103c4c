// What the report and the live page have around their cells: contents, search, folding, theme, keys and printing.
import { counted, element, find, findAll } from "./dom.js";

const longPage = 100; // these two are explained in report.go
const groupCells = 20;
const mostMarks = 2000;
const printWait = 20_000;

export const allCells = () => [...document.getElementsByClassName("cell")];

export function appendCell(cell) {
  const last = find("#cells").lastElementChild;
  if (last?.childElementCount < groupCells) last.append(cell);
  else find("#cells").append(element("div", { className: "group" }, cell));
}

function markMatches(cells, query) {
  const ranges = [];
  for (const cell of cells) {
    const texts = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT);
    while (ranges.length < mostMarks && texts.nextNode()) {
      const node = texts.currentNode;
      const start = node.data.toLowerCase().indexOf(query);
      const [startContainer, endContainer] = [node, node];
      if (start >= 0) ranges.push(new StaticRange({ startContainer, startOffset: start, endContainer, endOffset: start + query.length }));
    }
  }
  if (CSS.highlights) CSS.highlights.set("match", new Highlight(...ranges));
}

function search() {
  const query = find("#search").value.trim().toLowerCase();
  const cells = allCells();
  const has = (part) => part?.textContent.toLowerCase().includes(query);
  for (const cell of cells) cell.hidden = Boolean(query) && !has(cell);
  for (const group of find("#cells").children) group.hidden = [...group.children].every((cell) => cell.hidden);
  const matching = query ? cells.filter((cell) => !cell.hidden) : [];
  for (const cell of matching) if (has(find(".code pre", cell))) find(".code", cell).open = true;
  markMatches(matching, query);
  find("#matches").textContent = !query
    ? ""
    : matching.length
      ? `Found in ${matching.length.toLocaleString("en")} of ${counted(cells.length, "cell")}.`
      : "No cell has that text.";
}

function listContents(cells) {
  const links = cells
    .filter((cell) => find(":scope > header h2", cell))
    .map((cell) => {
      const parts = [element("span", { className: "count" }, find(".execution", cell).textContent), find("h2", cell).textContent];
      return element("li", { className: cell.dataset.status }, element("a", { href: `#${cell.id}` }, ...parts));
    });
  find("#contents ol").replaceChildren(...links);
  find("#contents").hidden = links.length === 0;
}

export const showsCode = () => find("#fold").ariaPressed === "true";

function toggleCode() {
  find("#fold").ariaPressed = !showsCode();
  const open = showsCode();
  for (const code of findAll("details.code")) code.open = open;
}

function toggleTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
}

function toggleSide(open) {
  find("#menu").ariaExpanded = document.body.classList.toggle("side-open", open);
}

function step(by) {
  const cells = allCells().filter((cell) => !cell.hidden);
  const current = cells.indexOf(document.activeElement.closest(".cell"));
  const next = current >= 0 ? cells[current + by] : cells.find((cell) => cell.getBoundingClientRect().bottom > 64);
  next?.focus({ preventScroll: true });
  next?.scrollIntoView();
}

// The browser prints at once, so what is not drawn yet is drawn first.
async function printAll(outputs) {
  document.body.classList.remove("long");
  await Promise.race([outputs.wake(document), new Promise((resolve) => setTimeout(resolve, printWait))]);
  print();
  cellsChanged();
}

export function cellsChanged() {
  const cells = allCells();
  document.body.classList.toggle("long", cells.length > longPage);
  listContents(cells);
  if (find("#search").value) search();
}

export const localTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export function localTimes(within) {
  for (const time of findAll("time[datetime]", within)) time.textContent = localTime.format(new Date(time.dateTime));
}

// Moves a cell's updates to the displays of earlier cells that they replace.
export function applyUpdates(cell, outputs) {
  for (const update of findAll("[data-update]", cell)) {
    const replaced = findAll(`[data-display="${CSS.escape(update.dataset.display)}"]`).filter(
      (each) => !cell.contains(each) && each.compareDocumentPosition(cell) & Node.DOCUMENT_POSITION_FOLLOWING,
    );
    for (const each of replaced) {
      each.replaceChildren(...update.cloneNode(true).childNodes);
      for (const frame of findAll("iframe", each)) frame.remove();
      outputs.watch(each.closest(".cell"));
    }
    if (replaced.length) update.remove();
  }
}

export function startReading(outputs) {
  const keys = { "/": () => find("#search").focus(), j: () => step(1), k: () => step(-1), c: toggleCode };
  document.addEventListener("keydown", (event) => {
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    if (event.key === "Escape") {
      toggleSide(false);
      find("#search").value = "";
      find("#search").blur();
      search();
    } else if (event.key === "p" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      printAll(outputs);
    } else if (!modified && Object.hasOwn(keys, event.key) && event.target.tagName !== "INPUT") {
      event.preventDefault();
      keys[event.key]();
    }
  });
  find("#search").addEventListener("input", search);
  find("#fold").addEventListener("click", toggleCode);
  find("#theme").addEventListener("click", toggleTheme);
  find("#print").addEventListener("click", () => printAll(outputs));
  find("#menu").addEventListener("click", () => toggleSide());
  find("#side").addEventListener("click", ({ target }) => target.closest("a") && toggleSide(false));
  document.body.classList.add("scripted");
}
