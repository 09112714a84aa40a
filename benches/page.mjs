// Times turning to a page of an opened 100,000 x 20 CSV in Chromium, from the event to the painted frame.
//
// After .ci/page has installed its packages: node benches/page.mjs target/release/sheet-filler

import { start } from "../tests/page/rig.js";

const [ROWS, COLUMNS, TURNS, TARGET_MS] = [100_000, 20, 30, 200];

/** @type {(() => Promise<void>)[]} */
const endings = [];
const { api, browse } = await start((/** @type {() => Promise<void>} */ end) => endings.push(end), process.argv[2]);
try {
  const line = (/** @type {number} */ row) =>
    Array.from({ length: COLUMNS }, (_, column) => (row === 0 ? `field${column}` : column === 0 ? `key${row}` : column > 16 ? "" : (row * column) % 997)).join(",");
  await api("upload?name=large.csv", { method: "POST", body: Array.from({ length: ROWS + 1 }, (_, row) => line(row)).join("\n") });
  const { page } = await browse();
  page.setDefaultTimeout(300_000);
  await page.getByRole("link", { name: "large.csv" }).click();
  await page.getByRole("button", { name: "Set up this sheet" }).click();
  await page.getByRole("progressbar").first().waitFor();
  /** @type {number[]} */
  const times = [];
  for (let turn = 1; turn <= TURNS; turn++) times.push(await page.evaluate(turnTo, 2 + ((turn * 613) % 1998)));
  times.sort((a, b) => a - b);
  const [median, slowest] = [times[TURNS / 2], times[TURNS - 1]];
  console.log(`${TURNS} pages: median ${median.toFixed(0)} ms, slowest ${slowest.toFixed(0)} ms, target ${TARGET_MS} ms`);
  process.exitCode = median < TARGET_MS ? 0 : 1;
} finally {
  for (const end of endings) await end();
}

/** Runs in the browser. @param {number} number @returns {Promise<number>} */
function turnTo(number) {
  const [input, began] = [document.querySelector("input[aria-label=Page]"), performance.now()];
  return new Promise((resolve) => {
    const painted = () => requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - began)));
    new MutationObserver(painted).observe(document.querySelector(".grid tbody"), { childList: true });
    input.value = String(number);
    input.dispatchEvent(new Event("change"));
  });
}
