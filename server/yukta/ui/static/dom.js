// Builds elements. A string always becomes text, never markup.

const TOAST_MS = 5000;
const MAX_TOASTS = 3;
const TONES = {
  SUCCESS: "good",
  RUNNING: "accent",
  QUEUED: "warn",
  PAUSED: "warn",
  STOPPING: "warn",
  WAITING: "warn",
  "CLEANING UP": "warn",
  "CLEAN-UP FAILED": "bad",
  PARKED: "parked",
  FAILURE: "bad",
  TIMED_OUT: "bad",
  ABORTED: "bad",
  STARTED: "good",
  MISSED: "warn",
  REFUSED: "bad",
};

/** `onclick` and the like are listeners. Attributes and children that are null, undefined or false are skipped. */
export const h = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const present = (value) => value != null && value !== false;

function fill(element, attributes, children) {
  for (const child of children.flat(Infinity).filter(present)) element.append(child.rawJSON ?? child);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (!present(value)) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") element.style.cssText = value; // The content security policy refuses the attribute.
    else if (name === "value" && element.matches("select, textarea")) element.value = value;
    else element.setAttribute(name, value === true && !name.startsWith("aria-") ? "" : value);
  }
  return element;
}

export const badge = (status) => h("span", { class: "badge", "data-tone": TONES[status] }, status);

/** A row is a `tr`, or a list of cells: each a `td` or its content. A wide table scrolls inside its own box. */
export function table(headings, rows) {
  const cell = (tag, content, attributes) =>
    content instanceof HTMLTableCellElement ? content : h(tag, attributes, content);
  const row = (cells) => (Array.isArray(cells) ? h("tr", {}, cells.map((content) => cell("td", content))) : cells);
  const head = h("tr", {}, headings.map((heading) => cell("th", heading, { scope: "col" })));
  return h("div", { class: "table-box" }, h("table", {}, h("thead", {}, head), h("tbody", {}, rows.map(row))));
}

export const empty = (title, hint) => h("div", { class: "empty" }, h("strong", {}, title), hint && h("p", {}, hint));

export function problem(error) {
  const message = error.message ?? String(error);
  const details = (error.errors ?? [])
    .map((each) => (each.field ? `${each.field}: ${each.message}` : each.message))
    .filter((detail) => !message.includes(detail));
  return h(
    "div",
    { class: "problem", role: "alert" },
    h("span", {}, message),
    error.reason && h("code", {}, error.reason),
    details.length > 0 && h("ul", {}, details.map((detail) => h("li", {}, detail))),
  );
}

export function toast(text) {
  const toasts = document.getElementById("toasts");
  const note = toasts.appendChild(h("div", { class: "toast" }, text));
  if (toasts.childElementCount > MAX_TOASTS) toasts.firstElementChild.remove();
  toasts.togglePopover(false); // Shown afresh, it lies above an open dialog.
  toasts.togglePopover(true);
  setTimeout(() => note.remove(), TOAST_MS);
}

const CLOCK = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
const timeOfDay = new Intl.DateTimeFormat(undefined, CLOCK);
const dayAndTime = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", ...CLOCK });
const dateAndTime = new Intl.DateTimeFormat(undefined, { year: "numeric", month: "short", day: "numeric", ...CLOCK });

/** Local time, with the day and the year where they are not today's. The exact instant is its tooltip. */
export function time(iso) {
  if (!iso) return h("span", { class: "muted" }, "–");
  const [date, today] = [new Date(iso), new Date()];
  const withDay = date.getFullYear() === today.getFullYear() ? dayAndTime : dateAndTime;
  const format = date.toDateString() === today.toDateString() ? timeOfDay : withDay;
  return h("time", { datetime: iso, title: iso }, format.format(date));
}

export function duration(ms) {
  if (!Number.isFinite(ms)) return "–";
  if (ms < 999.5) return `${Math.max(0, Math.round(ms))} ms`;
  if (ms < 9950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  const [minutes, hours, days] = [60, 3600, 86400].map((unit) => Math.floor(seconds / unit));
  if (days) return `${days} d ${hours % 24} h`;
  if (hours) return `${hours} h ${minutes % 60} min`;
  return minutes ? `${minutes} min ${seconds % 60} s` : `${seconds} s`;
}

export function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return power ? `${(bytes / 1024 ** power).toFixed(1)} ${"KMGT"[power - 1]}iB` : `${bytes} B`;
}

/** Resolves to whether the user agreed. Leaving the page is a no. */
export function confirm(question) {
  return new Promise((resolve) => {
    const onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
    const dialog = h(
      "dialog",
      { class: "question", "aria-labelledby": "question", onclose },
      h("p", { id: "question" }, question),
      h(
        "div",
        { class: "row" },
        h("button", { autofocus: true, onclick: () => dialog.close() }, "Cancel"),
        h("button", { class: "primary", onclick: () => dialog.close("yes") }, "Confirm"),
      ),
    );
    document.body.appendChild(dialog).showModal();
  });
}
