// The limits in force.

import { h, time } from "../dom.js";
import { editLimits } from "./editor.js";
import { SINGLE } from "./fields.js";
import { act, facts, heading } from "./panels.js";

export function limitsPanel(limits, context) {
  const set = SINGLE.filter(([name]) => String(limits[name]) !== "0");
  const exceptions = limits.sessions.length + limits.workflows.length;
  const edit = h("button", { id: "edit-limits", class: "primary", onclick: () => editLimits(limits, context) }, "Edit");
  return [
    heading("Scheduler", context.isAdmin ? edit : h("span", { class: "muted" }, "Read-only")),
    limits.override && overrideNotice(limits.override, context),
    facts([
      ...set.map(([name, label]) => [label, limits[name].toLocaleString()]),
      ["Exceptions", String(exceptions)],
      ["Set by", `${limits.managedBy ?? limits.source}, revision ${limits.revision}`],
    ]),
    h("p", { class: "muted" }, set.length > 1 ? "Every other limit is off." : "Every limit is off."),
    ...limits.warnings.slice(0, 5).map((warning) => h("p", { class: "notice" }, warning.message)),
  ];
}

function overrideNotice({ actor, until, fields }, context) {
  const onclick = () => act(context, "The override has ended", "DELETE", "/api/scheduler/limits/override", {});
  return h(
    "p",
    { class: "notice" },
    `${actor} overrides ${Object.keys(fields).join(", ")} until `,
    time(until),
    " ",
    context.isAdmin && h("button", { id: "end-override", onclick }, "End now"),
  );
}
