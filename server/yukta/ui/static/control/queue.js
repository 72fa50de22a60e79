// The waiting runs, a page at a time. A row outlives redraws, so what is typed into it stays.

import { get, now, path, send } from "../api.js";
import { duration, empty, h, table, toast } from "../dom.js";
import { failure, heading } from "./panels.js";

const ROWS = 15;
const RUN_ID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

export class Queue {
  #context;
  #signal;
  #rows = new Map();
  #cursors = [];
  #nextCursor = null;
  #sought = "";
  #reads = 0;
  #turning = null;
  #table = table(["#", "Run", "Why it waits", "Starts in", "Priority"], []);
  #empty = h("div", {});
  #previous = h("button", { onclick: () => this.#turn(this.#cursors.slice(0, -1)) }, "Previous");
  #next = h("button", { onclick: () => this.#turn([...this.#cursors, this.#nextCursor]) }, "Next");
  #page = h("span", { class: "muted" });
  #pager = h("div", { class: "row pager", hidden: true }, this.#page, this.#previous, this.#next);

  constructor(card, context, signal) {
    [this.#context, this.#signal] = [context, signal];
    const input = h("input", { type: "search", placeholder: "Session or run id", "aria-label": "Session or run id" });
    const onsubmit = (event) => {
      event.preventDefault();
      this.#turn([], input.value.trim());
    };
    input.addEventListener("input", () => input.value || this.#turn([], ""));
    this.#table.hidden = true;
    card.append(heading("Queue", h("form", { class: "find", onsubmit }, input, h("button", {}, "Find"))), this.#table, this.#empty, this.#pager);
  }

  /** Where the queue is turned to changes only once the answer is there. */
  async #read(cursors = this.#cursors, sought = this.#sought) {
    const read = ++this.#reads;
    const { data, nextCursor } = await this.#fetch(cursors.at(-1), sought);
    if (read !== this.#reads) return;
    if (!data.length && cursors.length) return this.#read([], sought);
    [this.#cursors, this.#sought, this.#nextCursor] = [cursors, sought, nextCursor];
    this.#draw(data);
  }

  /** A poll waits for a turn, which it would otherwise undo. */
  async refresh() {
    await this.#turning;
    await this.#read();
  }

  #turn(cursors, sought) {
    this.#turning = this.#read(cursors, sought).catch((error) => this.#signal.aborted || toast(error.message));
  }

  async #fetch(cursor, sought) {
    const signal = this.#signal;
    if (RUN_ID.test(sought)) {
      try {
        const { data: run } = await get(path`/api/executions/${sought}`, { signal });
        return { data: run.status === "QUEUED" && !run.parked && run.waiting ? [run] : [] };
      } catch (error) {
        if (error.status !== 404) throw error; // Otherwise it may be a session's id.
      }
    }
    return get("/api/scheduler/queue", { params: { limit: ROWS, cursor, sessionId: sought }, signal });
  }

  #draw(runs) {
    const rows = new Map(runs.map(({ executionId: id }) => [id, this.#rows.get(id)]));
    for (const run of runs) {
      if (!rows.get(run.executionId)) rows.set(run.executionId, new Row(run, this.#context));
      rows.get(run.executionId).update(run);
    }
    for (const [id, row] of this.#rows) {
      if (rows.has(id)) continue;
      if (row.isBeingEdited) rows.set(id, row.left());
      else row.element.remove();
    }
    this.#rows = rows;
    arrange(this.#table.querySelector("tbody"), [...rows.values()].map((row) => row.element));
    this.#table.hidden = !rows.size;
    const nothing = this.#sought
      ? empty("Nothing found", `No waiting run has the session or the id ${this.#sought}.`)
      : empty(this.#context.seesAll ? "Nothing waits" : "Nothing waits in your sessions", "A start that does not fit its caps appears here, with the reason.");
    this.#empty.replaceChildren(rows.size ? "" : nothing);
    this.#previous.disabled = !this.#cursors.length;
    this.#next.disabled = !this.#nextCursor;
    this.#pager.hidden = this.#previous.disabled && this.#next.disabled;
    this.#page.textContent = `Page ${this.#cursors.length + 1}`;
  }
}

/** Moving an element takes the focus from it, so the others move around the one that has it. */
function arrange(parent, elements) {
  if (elements.every((element, n) => parent.children[n] === element)) return;
  const focused = elements.findIndex((element) => element.contains(document.activeElement));
  if (focused < 0) return parent.append(...elements);
  elements[focused].before(...elements.slice(0, focused));
  elements[focused].after(...elements.slice(focused + 1));
}

class Row {
  #id;
  #context;
  #priority;
  #typed = false;
  #place = h("td", {});
  #why = h("div", {});
  #refusal = h("div", { class: "refusal", role: "alert" });
  #starts = h("td", { "data-label": "Starts in" });
  #input;

  constructor({ executionId, sessionId, workflowId }, context) {
    [this.#id, this.#context] = [executionId, context];
    const oninput = () => {
      this.#typed = true;
      this.#showPriority();
    };
    const onkeydown = (event) => event.key === "Escape" && this.#settle("");
    this.#input = context.isOperator
      ? h("input", { type: "number", step: 1, required: true, "aria-label": `Priority of ${executionId}`, oninput, onkeydown })
      : h("output", {});
    const form = h("form", { class: "priority", onsubmit: (event) => this.#submit(event) }, this.#input, context.isOperator && h("button", {}, "Set"));
    const link = h("a", { href: path`#/runs/${executionId}` }, `${sessionId} / ${workflowId}`);
    const run = h("td", {}, link, h("div", { class: "mono muted id" }, executionId));
    this.element = h("tr", {}, this.#place, run, h("td", {}, this.#why, this.#refusal), this.#starts, h("td", { "data-label": "Priority" }, form));
  }

  get isBeingEdited() {
    return this.#typed && this.element.contains(document.activeElement);
  }

  update({ priority, waiting }) {
    this.#priority = priority;
    this.#place.textContent = waiting.position;
    this.#why.textContent = waiting.blockedBy.map(({ message }) => message).join("\n") || "About to start";
    this.#starts.textContent = startsIn(waiting.estimatedStartTime);
    this.#showPriority();
  }

  left() {
    this.#place.textContent = this.#starts.textContent = "–";
    this.#why.textContent = "It has left this page: it may have started.";
    return this;
  }

  #showPriority() {
    if (!this.#typed && this.#input.value !== String(this.#priority)) this.#input.value = this.#priority;
    this.element.classList.toggle("unsent", this.#typed);
  }

  #settle(refusal) {
    this.#typed = false;
    this.#refusal.textContent = refusal;
    this.#showPriority();
  }

  async #submit(event) {
    event.preventDefault();
    try {
      const params = { priority: this.#input.valueAsNumber };
      this.#priority = (await send("POST", path`/api/executions/${this.#id}/priority`, { params })).data.priority;
      this.#settle("");
      toast(`Priority set to ${this.#priority}`);
    } catch (error) {
      this.#settle(failure(error));
      toast(failure(error));
    }
    await this.#context.refresh();
  }
}

function startsIn(estimate) {
  if (!estimate) return "unknown";
  return `~${duration(Math.max(1000, Math.round((Date.parse(estimate) - now()) / 1000) * 1000))}`;
}
