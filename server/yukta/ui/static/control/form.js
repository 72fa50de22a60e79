// The inputs of the editor. They write into a draft of the limits.

import { h, table } from "../dom.js";
import { LISTS, titleOf } from "./changes.js";
import { EXCEPTIONS, SINGLE, isId } from "./fields.js";

const MAX_ROWS = 200;

export const inputsFor = (draft, edited) => [
  h("div", { class: "fields" }, ...SINGLE.map((field) => h("label", {}, field[1], input(draft, field, edited, true)))),
  ...LISTS.map((list) => exceptions(list, draft[list], edited)),
];

function input(record, [name, label, kind], edited, required) {
  const element = Array.isArray(kind)
    ? h("select", {}, ...kind.map((choice) => h("option", {}, choice)))
    : h("input", { type: kind === "list" ? "text" : kind, min: 0, "aria-label": label });
  element.required = required;
  if (kind === "list") element.placeholder = "all sessions";
  if (kind === "checkbox") element.checked = Boolean(record[name]);
  else element.value = record[name] ?? "";
  element.addEventListener("input", () => {
    if (kind === "checkbox") record[name] = element.checked;
    else if (element.value === "") delete record[name];
    else if (kind === "list") record[name] = element.value.split(",").map((each) => each.trim()).filter(Boolean);
    else record[name] = kind === "number" ? element.valueAsNumber : element.value;
    edited();
  });
  return element;
}

function exceptions(name, entries, edited) {
  const fields = EXCEPTIONS[name];
  const list = h("div", {});
  const find = h("input", { type: "search", placeholder: "Find", "aria-label": `Find in ${name}`, hidden: entries.length <= MAX_ROWS, oninput: draw });
  function draw() {
    const found = entries.filter((entry) => titleOf(entry).includes(find.value));
    const rows = found.slice(-MAX_ROWS).map((entry) => [
      ...fields.map((field) => h("td", { "data-label": field[1] }, input(entry, field, edited, isId(field)))),
      h("button", { type: "button", onclick: () => remove(entry) }, "Remove"),
    ]);
    list.replaceChildren(rows.length ? table([...fields.map((field) => field[1]), ""], rows) : "");
    if (found.length > MAX_ROWS) list.append(h("p", { class: "muted" }, `The last ${MAX_ROWS} are shown; the rest are kept.`));
  }
  function remove(entry) {
    entries.splice(entries.indexOf(entry), 1);
    edited();
    draw();
  }
  function add() {
    entries.push({});
    find.value = "";
    edited();
    draw();
    list.querySelector("tbody tr:last-child input").focus();
  }
  draw();
  const button = h("button", { type: "button", onclick: add }, "Add");
  return h("section", {}, h("div", { class: "heading" }, h("h3", {}, name === "throttles" ? "Throttles" : `Exceptions for ${name}`), find, button), list);
}
