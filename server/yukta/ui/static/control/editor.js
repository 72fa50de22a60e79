// Edits the limits. Nothing can be saved before it has been previewed.

import { send } from "../api.js";
import { duration, h, problem, table, toast } from "../dom.js";
import { EXCEPTIONS, SINGLE } from "./fields.js";

const PATH = "/api/scheduler/limits";
const SPANS = ["15m", "30m", "1h", "4h", "1d"];
const MAX_ROWS = 200;

export function editLimits(limits, context) {
  const draft = structuredClone(limits);
  const managed = limits.source === "kubernetes";
  const outcome = h("div", { class: "outcome", "aria-live": "polite" });
  const save = h("button", { type: "button", class: "primary", onclick: () => attempt(commit) }, "Save");
  const span = h(
    "select",
    {},
    !managed && h("option", { value: "" }, "Until changed"),
    ...SPANS.map((text) => h("option", { value: text }, `Override for ${text}`)),
  );
  let edits = 0;

  function edited() {
    edits += 1;
    save.disabled = true;
    outcome.replaceChildren();
  }

  async function attempt(step) {
    try {
      await step();
    } catch (error) {
      outcome.replaceChildren(problem(error));
    }
  }

  async function preview() {
    const asked = edits;
    outcome.replaceChildren(h("p", { class: "muted" }, "Replaying recent starts…"));
    const { maxPerWorkflow, ...body } = draft;
    const { data } = await send("POST", `${PATH}/preview`, { body });
    if (asked !== edits) return;
    outcome.replaceChildren(...forecast(data, limits.override));
    save.disabled = false;
    save.focus();
  }

  async function commit() {
    const changed = Object.entries(draft).filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(limits[name]));
    const body = { ...Object.fromEntries(changed), revision: limits.revision, override: limits.override };
    await send("POST", PATH, { body: span.value ? { ...body, for: span.value } : body, headers: { "If-Match": `"${limits.revision}"` } });
    dialog.close();
    toast(span.value ? `Overridden for ${span.value}` : "Limits saved");
    await context.refresh();
  }

  function onsubmit(event) {
    event.preventDefault();
    attempt(preview);
  }

  const dialog = h(
    "dialog",
    { class: "editor", "aria-label": "Edit limits", onclose: () => dialog.remove() },
    h(
      "form",
      { onsubmit },
      h("h2", {}, "Edit limits"),
      h("p", { class: "muted" }, "0 is no limit. Write durations as 30s, 5m or 1h30m. An empty exception field keeps the default."),
      managed && h("p", { class: "notice" }, `Kubernetes owns these limits, so this is a temporary override. For a lasting change, edit ${limits.managedBy}.`),
      h("div", { class: "fields" }, ...SINGLE.map((field) => h("label", {}, field[1], input(draft, field, edited, true)))),
      ...Object.keys(EXCEPTIONS).map((name) => exceptions(name, draft[name], edited, () => !span.value)),
      outcome,
      h(
        "div",
        { class: "actions" },
        h("label", {}, "Lasts", span),
        h("button", { type: "button", onclick: () => dialog.close() }, "Cancel"),
        h("button", {}, "Preview"),
        save,
      ),
    ),
  );
  save.disabled = true;
  document.body.append(dialog);
  dialog.showModal();
}

function input(record, [name, label, kind], edited, required) {
  const element = Array.isArray(kind)
    ? h("select", {}, ...kind.map((choice) => h("option", {}, choice)))
    : h("input", { type: kind, min: 0, "aria-label": label });
  element.required = required;
  if (kind === "checkbox") element.checked = Boolean(record[name]);
  else element.value = record[name] ?? "";
  element.addEventListener("input", () => {
    if (kind === "checkbox") record[name] = element.checked;
    else if (element.value === "") delete record[name];
    else record[name] = kind === "number" ? element.valueAsNumber : element.value;
    edited();
  });
  return element;
}

function exceptions(name, entries, edited, mayRemove) {
  const fields = EXCEPTIONS[name];
  const list = h("div", {});
  const draw = () => {
    const rows = entries.slice(-MAX_ROWS).map((entry) => [
      ...fields.map((field) => input(entry, field, edited, field[0].endsWith("Id"))),
      h("button", { type: "button", onclick: () => remove(entry) }, "Remove"),
    ]);
    list.replaceChildren(rows.length ? table([...fields.map((field) => field[1]), ""], rows) : "");
    if (entries.length > MAX_ROWS) list.append(h("p", { class: "muted" }, `The last ${MAX_ROWS} are shown; the rest are kept.`));
  };
  function remove(entry) {
    if (!mayRemove() && !added.has(entry)) return toast("An override cannot remove an exception: set its fields instead");
    entries.splice(entries.indexOf(entry), 1);
    edited();
    draw();
  }
  const added = new Set();
  function add() {
    added.add(entries[entries.push({}) - 1]);
    edited();
    draw();
    list.querySelector("tbody tr:last-child input").focus();
  }
  draw();
  const button = h("button", { type: "button", onclick: add }, "Add");
  return h("section", {}, h("div", { class: "heading" }, h("h3", {}, `Exceptions for ${name}`), button), list);
}

function forecast({ wouldStartNow, wouldExpireNow, window, current, proposed, warnings }, override) {
  const wait = (ms) => (ms === null ? "none start" : duration(ms));
  const row = (label, read) => [label, String(read(current)), String(read(proposed))];
  const reasons = Object.keys(current.refusals).filter((reason) => current.refusals[reason] || proposed.refusals[reason]);
  const covered = duration(Date.parse(window.until) - Date.parse(window.since));
  return [
    h("p", {}, h("strong", {}, `${wouldStartNow.count} would start now`), wouldExpireNow.count > 0 && `, and ${wouldExpireNow.count} would time out`),
    table(
      ["Recent starts, replayed", "Today", "Proposed"],
      [
        row("Peak running", (replay) => replay.peakRunning),
        row("Wait, median", (replay) => wait(replay.queueWaitP50Ms)),
        row("Wait, p95", (replay) => wait(replay.queueWaitP95Ms)),
        ...reasons.map((reason) => row(`Refused: ${reason}`, (replay) => replay.refusals[reason])),
      ],
    ),
    h("p", { class: "muted" }, `From ${window.arrivals} starts in the last ${covered}, if runs take as long as they did.`, override && " The present override stays on top in this preview."),
    ...warnings.slice(0, 5).map((warning) => h("p", { class: "notice" }, warning.message)),
  ];
}
