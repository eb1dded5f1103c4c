// The report: everything is in the file.
import { findAll, fromBase64, saveInBrowser } from "./dom.js";
import { enliven } from "./outputs.js";
import { applyUpdates, cellsChanged, localTimes, startReading } from "./reading.js";

const drawnAhead = 12; // a report with few charts draws them all, so that the browser's own Print has them

const outputs = enliven({
  blob: async (key) => fromBase64(document.getElementById(`blob-${key}`).textContent),
  save: saveInBrowser,
});
startReading(outputs);
localTimes(document);
cellsChanged();
for (const cell of findAll(".cell")) {
  applyUpdates(cell, outputs);
  outputs.watch(cell);
}
if (findAll(".framed").length <= drawnAhead && !document.body.classList.contains("long")) outputs.wake(document);
