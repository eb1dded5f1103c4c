// Opens a page of so many cells and scrolls it. Prints the times in milliseconds.
import { chromium } from "playwright-core";

const [executablePath, address, cells] = process.argv.slice(1);
const browser = await chromium.launch({ executablePath, args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"] });
const page = await browser.newPage();
await page.addInitScript((cells) => {
  const frame = () => new Promise(requestAnimationFrame);
  async function whenThereAre(count) {
    while (document.getElementsByClassName("cell").length < count) await frame();
    await frame();
    return performance.now();
  }
  window.measured = (async () => {
    const times = { first: await whenThereAre(1), all: await whenThereAre(cells) };
    const gaps = [];
    for (let last = await frame(); gaps.length < 300; last += gaps.at(-1)) {
      scrollBy(0, 100);
      gaps.push((await frame()) - last);
    }
    return { ...times, frame: gaps.sort((a, b) => a - b)[284] };
  })();
}, Number(cells));
await page.goto(address);
console.log(JSON.stringify(await page.evaluate(() => window.measured)));
await browser.close();
