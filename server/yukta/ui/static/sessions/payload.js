// Fields for a workflow's `input` schema. They edit the payload's text and follow it, so both always say the same.

import { h } from "../dom.js";
import { indented, members, textAt } from "../json.js";
import { field } from "../runs/parts.js";

const MAX_FIELDS = 100;
const MAX_DEPTH = 4;
const MAX_REFERENCES = 8;

const isObject = (text) => text?.trimStart().startsWith("{");
const fieldsOf = (text) => (isObject(text) ? members(text) : new Map());
const objectText = (fields) => `{${[...fields].map(([name, text]) => `${JSON.stringify(name)}:${text}`).join(",")}}`;
const plain = (text) => (text?.startsWith('"') ? JSON.parse(text) : (text ?? ""));

function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** The object's text with this value at the path, or without one there. */
function withValue(text, [name, ...rest], value) {
  const fields = fieldsOf(text);
  const inner = rest.length ? withValue(fields.get(name), rest, value) : value;
  if (inner === undefined || (rest.length && inner === "{}")) fields.delete(name);
  else fields.set(name, inner);
  return objectText(fields);
}

/** The text of each keyword, with those of the schemas that it refers to. */
function keywordsOf(text, root) {
  let keywords = fieldsOf(text);
  for (let count = 0; count < MAX_REFERENCES && keywords.has("$ref"); count++) {
    const steps = decodeURIComponent(plain(keywords.get("$ref"))).split("/").slice(1);
    const target = steps.reduce((inner, step) => fieldsOf(inner).get(step.replaceAll("~1", "/").replaceAll("~0", "~")), root);
    keywords.delete("$ref");
    keywords = new Map([...fieldsOf(target), ...keywords]);
  }
  return keywords;
}

/** `read` gives JSON text, or undefined for a field that is left out. */
function controlFor(keywords) {
  const types = [JSON.parse(keywords.get("type") ?? "[]")].flat().filter((type) => type !== "null");
  const type = types.length === 1 ? types[0] : undefined;
  const choices = keywords.has("enum") ? [...members(keywords.get("enum")).values()] : type === "boolean" && ["true", "false"];
  if (choices) {
    const element = h("select", {}, h("option", { value: "" }), choices.map((text) => h("option", { value: text }, plain(text))));
    return { element, read: () => element.value || undefined, write: (text) => (element.value = text ?? "") };
  }
  const example = keywords.has("examples") ? textAt(keywords.get("examples"), 0) : undefined;
  if (type === "string") {
    const element = h("input", { placeholder: plain(example ?? keywords.get("format")) });
    return { element, read: () => (element.value ? JSON.stringify(element.value) : undefined), write: (text) => (element.value = plain(text)) };
  }
  // A number stays as it is typed. What is not JSON goes as text, so that the server can say what it expected.
  const element = h("input", { class: "mono", spellcheck: "false", placeholder: example ?? (type === "array" ? "[…]" : (type ?? "JSON")) });
  const read = () => (isJson(element.value) ? element.value.trim() : element.value.trim() ? JSON.stringify(element.value) : undefined);
  return { element, read, write: (text) => (element.value = text ?? "") };
}

/** Null if the schema names no fields. `mark` shows which of them a refusal names. */
export function payloadFields(schemaText, payload) {
  const controls = [];
  let count = 0;

  function put(path, value) {
    if (payload.value.trim() && !isJson(payload.value)) return; // Half-typed JSON is not thrown away.
    payload.value = indented(withValue(payload.value, path, value));
  }

  function group(keywords, path) {
    const required = JSON.parse(keywords.get("required") ?? "[]");
    const parts = [];
    for (const [name, text] of fieldsOf(keywords.get("properties"))) {
      if (++count > MAX_FIELDS) break;
      const [own, here] = [keywordsOf(text, schemaText), [...path, name]];
      const label = `${plain(own.get("title")) || name}${required.includes(name) ? " (required)" : ""}`;
      if (own.has("properties") && here.length < MAX_DEPTH) {
        parts.push(h("fieldset", {}, h("legend", {}, label), group(own, here)));
        continue;
      }
      const control = { path: here, ...controlFor(own) };
      control.element.addEventListener("input", () => put(here, control.read()));
      controls.push(control);
      if (own.has("default")) put(here, own.get("default"));
      parts.push(h("div", {}, field(label, control.element), own.has("description") && h("small", { class: "muted" }, plain(own.get("description")))));
    }
    return h("div", { class: "payload-fields" }, parts);
  }

  function follow() {
    if (payload.value.trim() && !isJson(payload.value)) return;
    for (const { path, write } of controls) write(path.reduce((text, name) => fieldsOf(text).get(name), payload.value));
  }

  function mark(errors = []) {
    for (const { path, element } of controls) {
      const place = ["payload", ...path].join(".");
      const named = errors.some((error) => error.field === place || [".", "["].some((next) => error.field.startsWith(place + next)));
      element.setAttribute("aria-invalid", named);
    }
  }

  const element = group(keywordsOf(schemaText, schemaText), []);
  payload.addEventListener("input", follow);
  follow();
  return controls.length ? { element, mark } : null;
}
