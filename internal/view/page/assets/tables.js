// Tables that sort and page. The first page is already in the markup; the rest loads when it is asked for.
import { caution, decoded, element, find, findAll } from "./dom.js";

const collator = new Intl.Collator(undefined, { numeric: true });
const tableViews = new WeakMap();

async function tableView(door, figure) {
  if (!tableViews.has(figure)) {
    const { columns } = JSON.parse(decoded(await door.blob(figure.dataset.blob)));
    tableViews.set(figure, { columns, order: [...columns[0].cells.keys()], page: 0, sortedBy: -1, direction: 0 });
  }
  return tableViews.get(figure);
}

const exactCells = (column) => column.exact ?? column.cells;

// Integers past 2**53 compare as BigInt, or neighbours would tie.
function numberOf(text) {
  if (text === null || /nan/i.test(text)) return null;
  return /^-?\d{16,}$/.test(text) ? BigInt(text) : Number(text.replace(/^(-?)inf$/, "$1Infinity"));
}

// Ascending, then descending, then as it came. Missing values go last either way.
function sortTable(view, position) {
  view.direction = view.sortedBy === position ? [0, 1, -1][view.direction + 1] : 1;
  view.sortedBy = position;
  view.page = 0;
  const column = view.columns[position];
  const keys = column.ranks ?? exactCells(column).map((cell) => (column.numeric ? numberOf(cell) : cell));
  const compare = column.numeric || column.ranks ? (a, b) => (a > b) - (a < b) : collator.compare;
  view.order = [...keys.keys()];
  if (view.direction === 0) return;
  view.order.sort((a, b) => {
    if (keys[a] === null || keys[b] === null) return (keys[a] === null) - (keys[b] === null);
    return view.direction * compare(keys[a], keys[b]);
  });
}

function tableCell(column, row) {
  const text = column.cells[row];
  const className = [text === null ? "missing" : "", column.numeric ? "number" : ""].join(" ");
  return element(column.index ? "th" : "td", { className }, text ?? "null");
}

function drawTable(figure, view) {
  const size = Number(figure.dataset.pageSize);
  const first = view.page * size;
  const rows = view.order.slice(first, first + size);
  const lines = rows.map((row) => element("tr", {}, ...view.columns.map((column) => tableCell(column, row))));
  find("tbody", figure).replaceChildren(...lines);
  for (const [position, heading] of findAll("thead th", figure).entries()) {
    heading.ariaSort = position === view.sortedBy ? ["descending", null, "ascending"][view.direction + 1] : null;
  }
  if (!find(".range", figure)) return;
  find(".range", figure).textContent = `${(first + 1).toLocaleString("en")}–${(first + rows.length).toLocaleString("en")}`;
  find("[data-turn='-1']", figure).ariaDisabled = first === 0;
  find("[data-turn='1']", figure).ariaDisabled = first + size >= view.order.length;
}

// A spreadsheet runs text that starts like a formula, so that gets an apostrophe. Numbers keep their sign.
function csvField(text) {
  if (text === null) return "";
  const risky = /^\s*[=+\-@＝＋－＠]|^[\t\r\n]/.test(text) && !/^-?\d+(\.\d+)?(e[-+]?\d+)?$/i.test(text);
  return `"${risky ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

function tableCSV({ columns, order }) {
  const rows = order.map((row) => columns.map((column) => exactCells(column)[row]));
  const lines = [columns.map((column) => column.name), ...rows].map((line) => `${line.map(csvField).join(",")}\r\n`);
  return new Blob(["\ufeff", ...lines], { type: "text/csv" }); // without the mark, Excel assumes a local encoding
}

export async function useTable(door, figure, button) {
  const { sort, turn, csv } = button.dataset;
  try {
    const view = await tableView(door, figure);
    if (csv) return await door.save(csv, tableCSV(view));
    if (sort) sortTable(view, Number(sort));
    else if (button.ariaDisabled !== "true") view.page += Number(turn);
    drawTable(figure, view);
  } catch (error) {
    caution(figure, `That did not work: ${error.message}.`);
  }
}
