// Edits the limits. Only the request that was previewed can be saved.

import { get, send } from "../api.js";
import { h, problem, toast } from "../dom.js";
import { LISTS, applied, differences, inEffect, nameOf, namesIn, reported } from "./changes.js";
import { changeList, forecast } from "./forecast.js";
import { inputsFor } from "./form.js";
import { failure } from "./panels.js";

const PATH = "/api/scheduler/limits";
const SPANS = ["15m", "30m", "1h", "4h", "1d"];

export function editLimits(limits, context) {
  let draft = structuredClone(inEffect(limits));
  let previewed = null;
  let version = 0;
  const inputs = h("div", {});
  const meanwhile = h("div", { class: "meanwhile", role: "status" });
  const outcome = h("div", { class: "outcome", "aria-live": "polite" });
  const save = h("button", { type: "button", class: "primary", disabled: true, onclick: commit }, "Save");
  const span = h("select", { oninput: edited });
  const edits = () => differences(inEffect(limits), draft);

  function edited() {
    version += 1;
    save.disabled = true;
    outcome.replaceChildren();
  }

  function show(...parts) {
    outcome.replaceChildren(h("div", {}, parts));
    (meanwhile.hasChildNodes() ? meanwhile : outcome).scrollIntoView();
  }

  function draw() {
    const managed = limits.source === "kubernetes";
    const chosen = span.value || (managed ? SPANS[0] : "");
    span.replaceChildren(...(managed ? SPANS : ["", ...SPANS]).map((value) => h("option", { value }, value ? `Override for ${value}` : "Until changed")));
    span.value = chosen;
    const owner = `Kubernetes owns these limits, so this is a temporary override. For a lasting change, edit ${limits.managedBy}.`;
    inputs.replaceChildren(managed ? h("p", { class: "notice" }, owner) : "", ...inputsFor(draft, edited));
  }

  /** Moves the edits onto limits that have changed since they were read. */
  function rebase(latest) {
    const mine = edits();
    const theirs = differences(inEffect(limits), inEffect(latest));
    const overlaps = (a, b) => a.name === b.name || (a.list && b.list && !(a.field && b.field) && nameOf(a.list, a.ids) === nameOf(b.list, b.ids));
    const remark = (change) => mine.some((edit) => overlaps(edit, change)) && h("strong", {}, " (you edited this too)");
    const text = `The limits changed while you edited, to revision ${latest.revision}. Your edits are kept on top.`;
    meanwhile.replaceChildren(h("div", { class: "notice" }, text, changeList(theirs, remark)));
    limits = latest;
    draft = applied(inEffect(latest), mine);
    draw();
  }

  async function preview() {
    edited();
    const asked = version;
    show(h("p", { class: "muted" }, "Replaying recent starts…"));
    try {
      refuseRepeats(draft);
      const latest = (await get(PATH)).data;
      if (asked !== version) return;
      if (latest.revision !== limits.revision) rebase(latest);
      const mine = edits();
      const body = requestFor(mine, limits, span.value);
      const data = mine.length > 0 && (await send("POST", `${PATH}/preview`, { params: { partial: true }, body })).data;
      if (asked !== version) return;
      if (!data || !reported(data.changes).length) return show(h("p", {}, "This changes nothing, so there is nothing to save."));
      show(h("h3", {}, "What would change"), overrideNote(mine, limits, span.value), forecast(data));
      previewed = body;
      save.disabled = false;
      // A second Enter must not save over a change that has not been read.
      if (!meanwhile.hasChildNodes()) save.focus({ preventScroll: true });
    } catch (error) {
      if (asked === version) show(problem(error));
    }
  }

  async function commit() {
    const body = previewed;
    save.disabled = true;
    try {
      await send("POST", PATH, { body, headers: { "If-Match": `"${limits.revision}"` } });
    } catch (error) {
      if (!dialog.open) return toast(failure(error));
      if (![409, 412].includes(error.status)) return show(problem({ ...error, message: failure(error) }));
      toast("Not saved: the limits have changed");
      return preview();
    }
    dialog.close();
    toast(body.for ? `Overridden for ${body.for}` : "Limits saved");
    await context.refresh();
  }

  function onsubmit(event) {
    event.preventDefault();
    preview();
  }

  const dialog = h(
    "dialog",
    { class: "editor", "aria-label": "Edit limits", onclose: () => dialog.remove() },
    h(
      "form",
      { onsubmit },
      h("h2", {}, "Edit limits"),
      h("p", { class: "muted" }, "0 is no limit, but memory in all is then half of the container's. Write durations as 30s, 5m or 1h30m, and sizes as 512Mi or 2Gi. An empty exception field keeps the default."),
      inputs,
      meanwhile,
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
  draw();
  document.body.append(dialog);
  dialog.showModal();
}

function refuseRepeats(draft) {
  const seen = new Set();
  for (const name of LISTS.flatMap((list) => draft[list].map((entry) => nameOf(list, entry)))) {
    if (seen.has(name)) throw new Error(`There are two rows for ${name}: merge them into one.`);
    seen.add(name);
  }
}

function overridden(edits, limits) {
  const names = namesIn(limits.override?.fields);
  return edits.filter(({ name }) => names.has(name));
}

function requestFor(edits, limits, lasts) {
  const sets = edits.filter(({ field }) => field);
  const remove = edits.filter(({ field }) => !field).map(({ name }) => name);
  if (lasts) return { ...applied({}, sets), remove, for: lasts };
  // A list is replaced whole. Given the override, the server keeps its values in those lists out of the document.
  const lists = LISTS.filter((list) => sets.some((edit) => edit.list === list)).map((list) => [list, limits[list]]);
  const lift = overridden(sets, limits).map(({ name }) => name);
  return { ...applied(Object.fromEntries(lists), sets), remove, lift, override: limits.override && { fields: limits.override.fields } };
}

function overrideNote(edits, limits, lasts) {
  const labels = overridden(edits, limits).map(({ label }) => `“${label}”`).join(" and ");
  const effect = lasts ? `If it is still there after ${lasts}, it applies again.` : "Saving takes that out of the override.";
  return labels && h("p", { class: "notice" }, `An override sets ${labels}. ${effect}`);
}
