// Brings the outputs of cells to life as they come near the screen.
import { caution, dataURL, findAll } from "./dom.js";
import { mountFrame, trimFrames } from "./frames.js";
import { useTable } from "./tables.js";

async function loadPicture(door, image) {
  const { blob, type } = image.dataset;
  try {
    // As a blob: URL, an SVG that the user opened in a tab would run with the page's origin.
    image.src = await dataURL(new Blob([await door.blob(blob)], { type }));
  } catch (error) {
    caution(image.parentElement, `The picture could not be loaded: ${error.message}.`);
  }
}

async function download(door, button) {
  try {
    await door.save(button.dataset.download, new Blob([await door.blob(button.dataset.blob)]));
  } catch (error) {
    caution(button.parentElement, `The file could not be saved: ${error.message}.`);
  }
}

// Returns {watch, wake}: the first wakes a cell whenever it is near, the second at once.
export function enliven(door) {
  const near = new Set();
  const waiting = new Set();
  let timer;

  const wake = (cell) =>
    Promise.all([
      ...findAll("img[data-blob]:not([src])", cell).map((image) => loadPicture(door, image)),
      ...findAll(".framed", cell).map((figure) => mountFrame(door, figure)),
    ]);

  // Cells that only fly past during a scroll are never woken.
  function wakeWaiting() {
    timer = undefined;
    for (const cell of waiting) if (near.has(cell)) wake(cell);
    waiting.clear();
    trimFrames((figure) => near.has(figure.closest(".cell")));
  }

  const observer = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries) {
        if (isIntersecting) waiting.add(target);
        near[isIntersecting ? "add" : "delete"](target);
      }
      if (!timer) timer = setTimeout(wakeWaiting, 100);
    },
    { rootMargin: "100% 0px" },
  );

  document.addEventListener("click", ({ target }) => {
    const button = target.closest(".outputs button");
    if (button?.dataset.download) download(door, button);
    else if (button) useTable(door, button.closest(".table"), button);
  });

  function watch(cell) {
    observer.unobserve(cell); // so that a cell that has changed is reported again
    if (cell.querySelector(".framed, img[data-blob]")) observer.observe(cell);
  }
  return { watch, wake };
}
