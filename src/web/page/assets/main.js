// Chooses the view from the address, and tells it when the open spreadsheet has changed.

import { activity } from "./activity.js";
import { Failure, call, get, poll, redeemLink } from "./api.js";
import { fill, h } from "./dom.js";
import { files } from "./files.js";
import { button, empty, problem } from "./parts.js";
import { isFile, picker, route } from "./picker.js";
import { review } from "./review.js";
import { setup } from "./setup.js";
import { sheet } from "./sheet.js";
import { tools } from "./tools.js";

/** @typedef {{ email: string | null, mode: string, sheet: string | null, upload_limit: number, version: string }} Me */
/** @typedef {{ name: string, auto: boolean } & Record<string, any>} Counts */
/** @typedef {{ objects: number, has_fields_tab: boolean, awaiting_review: number, fields: Counts[] }} Progress */
/**
 * @typedef {object} Visit One showing of one view.
 * @property {HTMLElement} root
 * @property {Me} me
 * @property {string} sheet
 * @property {AbortSignal} signal
 * @property {() => Promise<void>} reload
 * @property {() => Promise<void>} count asks for the progress now
 * @property {(progress: Progress) => void} [onProgress]
 * @property {() => Promise<unknown>} [onChange] reads the spreadsheet, so it is called sparingly
 */

/** @type {Record<string, [string, (visit: Visit) => Promise<void>]>} */
const FOR_ALL = { sheet: ["Sheet", sheet], review: ["Review", review], activity: ["Activity", activity] };
/** @type {typeof FOR_ALL} */
const LOCAL = { ...FOR_ALL, files: ["Files", files], tools: ["Tools", tools], setup: ["Set-up", setup] };
/** Between reads of a remote spreadsheet, whose quota the agents need. */
const REMOTE_PAUSE = 15_000;

const part = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const badge = h("span", "badge");
let showing = new AbortController();

/** @param {Me} me */
async function show(me) {
  showing.abort();
  showing = new AbortController();
  const [views, address] = [me.email ? FOR_ALL : LOCAL, new URLSearchParams(location.hash.slice(1))];
  const name = Object.keys(views).find((view) => view === address.get("view")) ?? "sheet";
  const [[title, view], chosen] = [views[name], address.get("sheet") ?? me.sheet ?? ""];
  fill(part("sections"), Object.entries(views).map(([id, [label]]) =>
    h("a", { href: route(id, chosen), "aria-current": id === name && "page" }, label, id === "review" && badge)));
  if (badge.dataset.sheet !== chosen) fill(badge);
  badge.dataset.sheet = chosen;
  document.title = `${title} · sheet-filler`;
  const root = h("div", "view", h("p", "muted", "Loading…"));
  fill(part("main"), root);
  part("main").focus();
  /** @type {Visit} */
  const visit = { root, me, sheet: chosen, signal: showing.signal, reload: () => show(me), count: async () => {} };
  try {
    const watch = chosen ? watcher(visit) : null;
    await (!chosen && ["sheet", "review"].includes(name) ? picker(visit) : view(visit));
    watch?.();
  } catch (error) {
    const other = chosen && h("a", { class: "button", href: route("sheet", "") }, "Choose another spreadsheet");
    fill(root, h("div", "card", empty("This could not be shown", problem(error), button("Try again", visit.reload, "primary"), other)));
  }
}

/** Gives the function that starts the watching. @param {Visit} visit */
function watcher(visit) {
  let [stamp, isBehind, nextRead] = ["", false, 0];
  const ask = async (/** @type {string} */ since) => {
    const news = await get("progress", { sheet: visit.sheet, since });
    if (!news.progress || visit.signal.aborted) return;
    isBehind ||= stamp !== "" && stamp !== news.stamp;
    stamp = news.stamp;
    fill(badge, news.progress.awaiting_review || null);
    visit.onProgress?.(news.progress);
  };
  visit.count = () => ask("");
  const warning = h("div");
  const step = async () => {
    await ask(stamp);
    if (!isBehind || !visit.onChange || Date.now() < nextRead) return;
    const began = Date.now();
    isBehind = false;
    await visit.onChange();
    nextRead = Date.now() + Math.max(5 * (Date.now() - began), isFile(visit.sheet) ? 0 : REMOTE_PAUSE);
  };
  /** A spreadsheet that fails is not asked for again, since each try may cost a request. @param {unknown} error */
  const stop = (error) => {
    stopped.abort();
    if (visit.onChange) visit.root.prepend(warning);
    fill(warning, problem(error), button("Resume live updates", visit.reload));
  };
  const stopped = new AbortController();
  return () => {
    if (!stamp) step().catch(stop);
    poll(AbortSignal.any([visit.signal, stopped.signal]), 1000, () => step().catch(stop));
  };
}

/** @param {unknown} error */
function showDoor(error) {
  if (!(error instanceof Failure && error.status === 401)) return empty("The page could not start", problem(error));
  if (!error.needsGoogle) {
    return empty("Open the page by its link", ["Run ", h("code", "", "sheet-filler ui"), " and open the link that it prints. Each link works once."]);
  }
  sessionStorage.setItem("wanted", location.hash);
  const signIn = h("a", { class: "button primary", href: "/sign-in" }, "Sign in with Google");
  return empty("Review what agents found", "Use the Google account with which you connected sheet-filler.", signIn);
}

addEventListener("hashchange", () => location.hash.startsWith("#token=") && location.reload());
try {
  await redeemLink();
  /** @type {Me} */
  const me = await get("me");
  if (!location.hash) history.replaceState(null, "", sessionStorage.getItem("wanted") || "/");
  sessionStorage.removeItem("wanted");
  const signOut = () => call("POST", "sign-out").then(() => location.assign("/"));
  fill(part("account"), me.email ? [h("p", "", me.email), button("Sign out", signOut)] : `Version ${me.version}`);
  addEventListener("hashchange", () => show(me));
  await show(me);
} catch (error) {
  fill(part("main"), h("div", "view", h("div", "card", showDoor(error))));
}
