// How two limits documents differ, and how to say what a document sets.

import { EXCEPTIONS, SINGLE, isId } from "./fields.js";

export const LISTS = Object.keys(EXCEPTIONS);

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const valueFields = (list) => EXCEPTIONS[list].filter((field) => !isId(field));
const idsOf = (list, entry) => Object.fromEntries(EXCEPTIONS[list].filter(isId).map(([field]) => [field, entry[field]]));
const valueOf = (entry, [field, , , fallback = null]) => entry?.[field] ?? fallback;
const isBlank = (list, entry) => valueFields(list).every((field) => same(valueOf(entry, field), valueOf({}, field)));
const byName = (list, entries = []) => new Map(entries.map((entry) => [nameOf(list, entry), entry]));

export const titleOf = (entry) => entry.name ? `throttle ${entry.name}` : [entry.sessionId, entry.workflowId].filter(Boolean).join(" / ");

/** As the API names an exception. */
export const nameOf = (list, entry) => `${list}[${Object.values(idsOf(list, entry)).join("/")}]`;

/** Leaves out the exceptions that an override has undone. */
export function inEffect(limits) {
  const lists = LISTS.map((list) => {
    const overridden = byName(list, limits.override?.fields[list]);
    return [list, limits[list].filter((entry) => !(overridden.has(nameOf(list, entry)) && isBlank(list, entry)))];
  });
  return { ...limits, ...Object.fromEntries(lists) };
}

/** Each has the API's `name` and a `label`. One in an exception has `list` and `ids`, and no `field` if it removes it. */
export function differences(old, next) {
  const found = SINGLE.map(([field, label]) => ({ name: field, label, field, before: old[field], after: next[field] }));
  for (const list of LISTS) {
    const [olds, nexts] = [byName(list, old[list]), byName(list, next[list])];
    for (const [name, entry] of new Map([...olds, ...nexts])) {
      const [ids, title] = [idsOf(list, entry), titleOf(entry)];
      if (!nexts.has(name)) found.push({ name, label: title, list, ids, before: settingsOf(list, entry), after: "removed" });
      else if (list === "throttles" && !olds.has(name) && isBlank(list, entry)) {
        // A throttle with no limits still pauses on a push-back, so it differs from none.
        found.push({ name, label: "New throttle", list, ids, field: "name", before: "none", after: entry.name });
      } else {
        for (const field of valueFields(list)) {
          const [before, after] = [valueOf(olds.get(name), field), valueOf(entry, field)];
          if (!same(before, after)) found.push({ name: `${name}.${field[0]}`, label: `${title}, ${field[1]}`, list, ids, field: field[0], before, after });
        }
      }
    }
  }
  return found.filter(({ before, after }) => before !== after);
}

/** The same for the `changes` of a preview or an audit entry. */
export function reported(changes) {
  const side = (when) => {
    const document = Object.fromEntries(LISTS.map((list) => [list, []]));
    for (const [name, { [when]: value }] of Object.entries(changes)) {
      const list = LISTS.find((each) => name.startsWith(`${each}[`));
      if (!list) document[name] = value;
      else if (value) document[list].push(value);
    }
    return document;
  };
  return differences(side("before"), side("after"));
}

/** A copy of `document`, which may be partial, with these differences made. */
export function applied(document, edits) {
  const result = structuredClone(document);
  const lists = Object.fromEntries(LISTS.map((list) => [list, byName(list, result[list])]));
  for (const { list, ids, field, after } of edits) {
    const name = list && nameOf(list, ids);
    if (!list) result[field] = after;
    else if (!field) lists[list].delete(name);
    else lists[list].set(name, { ...ids, ...lists[list].get(name), [field]: after });
  }
  for (const list of LISTS) if (edits.some((edit) => edit.list === list)) result[list] = [...lists[list].values()];
  return result;
}

/** The API's name of each field and exception that a partial document sets. */
export const namesIn = (fields = {}) =>
  new Set([
    ...Object.keys(fields),
    ...LISTS.flatMap((list) =>
      [...byName(list, fields[list])].flatMap(([name, entry]) => [name, ...Object.keys(entry).map((field) => `${name}.${field}`)]),
    ),
  ]);

export function shown(value) {
  if (Array.isArray(value)) return value.join(", ") || "all sessions";
  return value === null ? "default" : typeof value === "boolean" ? (value ? "on" : "off") : String(value);
}

function phrase([field, label], value) {
  if (field === "hold") return value ? "on hold" : "not on hold";
  if (field === "maxMemory" && String(value) === "0") return "memory up to its share";
  if (typeof value === "boolean") return `${value ? "" : "not "}${label.toLowerCase()}`;
  if (Array.isArray(value)) return `for ${shown(value)}`;
  const isBound = value !== null && field !== "weight";
  return `${label.toLowerCase()} ${!isBound ? shown(value) : String(value) === "0" ? "unlimited" : `up to ${value}`}`;
}

/** What an exception sets apart from the defaults or, with `every`, each field that it has. */
export function settingsOf(list, entry, every = false) {
  const all = valueFields(list);
  const given = all.filter(([field]) => field in entry);
  if (isBlank(list, entry) && (!every || [0, all.length].includes(given.length))) return list === "throttles" ? "no limits" : "no exception";
  const set = given.filter((field) => every || !same(valueOf(entry, field), valueOf({}, field)));
  return set.map((field) => phrase(field, entry[field[0]])).join(", ");
}
