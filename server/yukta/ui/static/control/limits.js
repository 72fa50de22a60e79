// The limits in force.

import { h, time } from "../dom.js";
import { LISTS, inEffect, settingsOf, titleOf } from "./changes.js";
import { editLimits } from "./editor.js";
import { SINGLE } from "./fields.js";
import { act, facts, heading, more } from "./panels.js";

const OVERRIDE = "/api/scheduler/limits/override";
const WARNINGS = 5;

export function limitsPanel(limits, context) {
  const set = SINGLE.filter(([name]) => String(limits[name]) !== "0" || name === "maxMemory");
  const exceptions = exceptionsIn({ ...inEffect(limits), throttles: [] });
  const edit = h("button", { id: "edit-limits", class: "primary", onclick: () => editLimits(limits, context) }, "Edit");
  return [
    heading("Scheduler", context.isAdmin ? edit : h("span", { class: "muted" }, "Read-only")),
    limits.override && overrideNotices(limits, context),
    facts([
      ...set.map(([name, label]) => [label, worded(name, limits[name])]),
      ["Set by", `${limits.managedBy ?? limits.source}, revision ${limits.revision}`],
    ]),
    exceptions.length > 0 && h("h3", {}, `Exceptions (${exceptions.length.toLocaleString()})`),
    exceptions.length > 0 && h("div", { id: "exceptions", class: "scrolls" }, facts(exceptions)),
    h("p", { class: "muted" }, otherLimits(limits, context)),
    ...limits.warnings.slice(0, WARNINGS).map((warning) => h("p", { class: "notice" }, warning.message)),
    more(WARNINGS, limits.warnings.length),
  ];
}

const worded = (name, value) => (String(value) !== "0" ? value.toLocaleString() : name === "maxMemory" ? "default" : "off");

function otherLimits({ throttles }, { seesAll }) {
  if (!seesAll) return "Exceptions for other sessions are not shown.";
  return throttles.length ? "Every other limit is off, but for the throttles." : "Every other limit is off.";
}

/** Holds come first. */
const exceptionsIn = (fields, every) =>
  LISTS.flatMap((list) => (fields[list] ?? []).map((entry) => ({ list, entry })))
    .sort((a, b) => Boolean(b.entry.hold) - Boolean(a.entry.hold))
    .map(({ list, entry }) => [titleOf(entry), h("span", { class: entry.hold && "held" }, settingsOf(list, entry, every))]);

function overrideNotices({ override: { parts }, revision }, context) {
  const end = (id, label, done, options) =>
    context.isAdmin && h("button", { id, onclick: () => act(context, done, "DELETE", OVERRIDE, options) }, label);
  const notices = parts.toReversed().map(({ id, actor, until, fields }) =>
    h(
      "div",
      { class: "notice part" },
      h("div", { class: "heading" }, h("span", {}, `${actor} overrides until `, time(until)), end(`end-${id}`, "End now", "That override has ended", { params: { part: id } })),
      facts([
        ...SINGLE.filter(([name]) => name in fields).map(([name, label]) => [label, worded(name, fields[name])]),
        ...exceptionsIn(fields, true),
      ]),
    ),
  );
  const all = end("end-override", "End all", "Every override has ended", { headers: { "If-Match": `"${revision}"` } });
  return h(
    "div",
    { class: "overrides" },
    h("div", { id: "overrides", class: "scrolls" }, notices),
    parts.length > 1 && h("div", { class: "heading" }, h("span", { class: "muted" }, "The upper one wins while it lasts."), all),
  );
}
