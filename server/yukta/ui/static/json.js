// JSON kept as text. Parsing it would round numbers, turn 2.0 into 2 and move keys that look like integers.

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s"{}[\],:]+/g;
const opens = (token) => token === "{" || token === "[";
const closes = (token) => token === "}" || token === "]";

/** The text of each member of an object or array, by its key or index. */
export function members(text) {
  const found = new Map();
  let [depth, start, name] = [0, 0, undefined];
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (depth === 1 && (token === ":" || token === "," || closes(token))) {
      const piece = text.slice(start, index).trim();
      if (token === ":") name = JSON.parse(piece);
      else if (piece) found.set(name ?? found.size, piece);
      start = index + 1;
    }
    if (opens(token) && depth++ === 0) start = index + 1;
    if (closes(token)) depth--;
  }
  return found;
}

/** The text of the value that these keys and indexes lead to. */
export const textAt = (text, ...steps) => steps.reduce((inner, step) => members(inner).get(step), text);

/** The same tokens, a member to a line. */
export function indented(text) {
  let [shown, depth, last] = ["", 0, ""];
  for (const token of text.match(TOKEN)) {
    if (closes(token)) depth--;
    if (last === "," || opens(last) !== closes(token)) shown += `\n${"  ".repeat(depth)}`;
    shown += token === ":" ? ": " : token;
    if (opens(token)) depth++;
    last = token;
  }
  return shown;
}
