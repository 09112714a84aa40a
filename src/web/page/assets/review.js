// Review: what waits for a person, beside its evidence and its row. Nothing is shortened.

import { call, get } from "./api.js";
import { counted, fill, h, when } from "./dom.js";
import { citation } from "./evidence.js";
import { actions, button, dialog, empty, facts, heading, labelled, tag, toast } from "./parts.js";
import { titleOf } from "./picker.js";

/** @typedef {{ id: number, time: string, client: string, action: string, key: string, field: string, before?: string,
 *   value: string, formula: boolean, note?: string, evidence?: import("./evidence.js").Evidence }} Change */

/** @type {Record<string, string>} */
const KINDS = { fill: "New value", edit: "Edit", add_object: "New row", add_field: "New field", init: "Set up the sheet" };

/** @param {import("./main.js").Visit} visit */
export async function review(visit) {
  const { root, sheet } = visit;
  /** @type {Set<number>} */
  const selected = new Set();
  /** @type {{ ids: number[], changes: Change[], context: import("./grid.js").Rows | null }} */
  let waiting;
  const [list, bulk] = [h("div", "changes"), h("div")];
  const cards = () => [...list.querySelectorAll("article")];
  const current = () => cards().findIndex((card) => card.contains(document.activeElement));

  async function load(place = -1) {
    waiting = await get("review", { sheet });
    const focused = cards()[current()]?.id;
    for (const id of selected) if (!waiting.ids.includes(id)) selected.delete(id);
    const more = waiting.ids.length - waiting.changes.length;
    fill(list, waiting.changes.map(show), more > 0 && h("p", "muted", `${more.toLocaleString()} more appear as you decide these.`),
      waiting.ids.length === 0 && h("div", "card", empty("Nothing is waiting", "Held values and proposed edits appear here, with their evidence.")));
    (cards().find((card) => card.id === focused) ?? cards()[Math.min(place, cards().length - 1)])?.focus();
    offer();
  }

  function offer() {
    const ids = selected.size > 0 ? [...selected] : waiting.ids;
    const which = selected.size > 0 ? `${selected.size} selected` : "all";
    const approve = () => dialog(`Approve ${counted(ids.length, "change")}?`, h("p", "muted", "Each is made only if its cell is still as it was."),
      { verb: "Approve", submit: () => decide("approve", ids) });
    fill(bulk, ids.length > 0 && actions(button(`Reject ${which}`, () => reject(ids)), button(`Approve ${which}`, approve, "primary")));
  }

  /** @param {"approve" | "reject"} verb @param {number[]} ids */
  async function decide(verb, ids, reason = "") {
    const place = waiting.changes.findIndex(({ id }) => id === ids[0]);
    const { done, problems } = await call("POST", verb, { sheet }, { ids, reason });
    if (done.length > 0) toast(`${verb === "approve" ? "Approved" : "Rejected"} ${counted(done.length, "change")}.`);
    if (problems.length > 0) toast(`${counted(problems.length, "change")} could not be made. ${problems[0].reason}`, true);
    await load(place);
    await visit.count();
  }

  /** @param {number[]} ids */
  async function reject(ids) {
    const [reason, place] = [h("input"), current()];
    await dialog(`Reject ${counted(ids.length, "change")}?`, labelled("Reason", reason, "Optional. The next agent that gets the cell is told."),
      { verb: "Reject", kind: "danger", submit: () => decide("reject", ids, reason.value) });
    cards()[Math.min(place, cards().length - 1)]?.focus();
  }

  /** @param {Change} change */
  function show(change) {
    const { id, action, key, field, before, value } = change;
    const title = [key, field].filter(Boolean).join(" · ") || KINDS[action];
    const box = h("input", { type: "checkbox", checked: selected.has(id), "aria-label": `Select ${title}`, change: () => {
      if (!selected.delete(id)) selected.add(id);
      offer();
    } });
    const [no, yes] = [button("Reject", () => reject([id])), button("Approve", () => decide("approve", [id]), "primary")];
    const keydown = (/** @type {KeyboardEvent} */ event) => {
      const control = /** @type {Record<string, HTMLElement>} */ ({ a: yes, r: no, x: box })[event.key];
      if (!control || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
      event.preventDefault();
      control.click();
    };
    const row = waiting.context?.rows.find((each) =>
      action === "edit" ? key === waiting.context?.tab && field.replace(/\D/g, "") === String(each.number) : each.key === key);
    const others = row?.cells.map((cell, x) => /** @type {[string, string]} */ ([waiting.context?.columns[x].name, cell.state === "held" ? "" : cell.text]));
    return h("article", { class: "card", id: `change-${id}`, tabindex: 0, "aria-label": title, keydown },
      h("header", "", h("label", "check", box, h("h2", "", title), tag(KINDS[action])), actions(no, yes)),
      h("div", "sides",
        facts([
          ["Before", action === "edit" && h("del", "value", before || "(empty)")],
          [action === "edit" ? "After" : "Value", (value || action === "edit") && [h("ins", "value", value || "(empty)"), change.formula && tag("! Runs as a formula", "warn")]],
          ...citation(change),
          ["Proposed", [when(change.time), change.client && ` by ${change.client}`]],
        ]),
        others && h("div", "context", h("h3", "muted small", `Row ${row?.number}`), facts(others))));
  }

  addEventListener("keydown", (event) => {
    const step = /** @type {Record<string, number>} */ ({ j: 1, k: -1 })[event.key];
    if (step && !document.querySelector("dialog")) cards()[Math.max(0, current() + step)]?.focus();
  }, { signal: visit.signal });
  // Only the badge needs this, and a table that cannot be counted can still be reviewed.
  await visit.count().catch(() => null);
  await load();
  visit.onChange = load;
  const keys = Object.entries({ j: "next", k: "previous", a: "approve", r: "reject", x: "select" });
  fill(root, heading("Review", titleOf(sheet), bulk), list, h("p", "keys muted small", keys.map(([key, use]) => h("span", "", h("kbd", "", key), use))));
}
