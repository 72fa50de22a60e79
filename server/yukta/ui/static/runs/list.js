// Runs, newest first. The filters live in the address, so a search can be shared.

import { get, may, poll } from "../api.js";
import { empty, h, problem, table, time } from "../dom.js";
import { bulkActions } from "./bulk.js";
import { UNDOING, childLabel, elapsed, field, legible, parentLink, refill, runAddress, runLink, statusBadges, workflowLink } from "./parts.js";
import { waitText } from "./waits.js";

const PAGE_SIZE = 50;
const REFRESH_MS = 3000;
const STATUSES = ["QUEUED", "RUNNING", "SUCCESS", "FAILURE", "STOPPED", "CANCELLED", "TIMED_OUT", "ABORTED"];
const FILTERS = ["sessionId", "workflowId", "status", "concurrencyKey", "idempotencyKey", "parked", "child", "parentExecutionId", "since", "until"];
const KINDS = [["", "Shown"], ["false", "Hidden"], ["true", "Only those"]];

export default function (main, { query, me, signal }) {
  const filters = Object.fromEntries(FILTERS.filter((name) => query.get(name)).map((name) => [name, query.get(name)]));
  const labels = query.getAll("label").filter(Boolean);
  if (labels.length) filters.label = labels;
  const mayAct = may(me, "OPERATOR") && Object.keys(filters).length > 0;
  const cursor = query.get("cursor");
  const trouble = h("div", {});
  const list = h("div", { class: "run-list" }, h("p", { class: "muted" }, "Loading…"));
  main.append(
    h("div", { class: "page-head" }, h("h1", {}, "Runs"), openForm()),
    h("section", { class: "card page-card" }, filterForm(filters), mayAct && bulkActions(filters, signal), trouble, list),
  );

  async function refresh() {
    const params = { ...filters, ...(cursor && { cursor }), limit: PAGE_SIZE };
    const { data: runs, nextCursor } = await get("/api/executions", { params, signal });
    refill(trouble);
    refill(list, runs.length ? runTable(runs, filters) : nothing(query, me, nextCursor), pager(filters, cursor, nextCursor));
  }

  poll(refresh, REFRESH_MS, signal, (error) => {
    if (!list.querySelector("table")) refill(list);
    const message = list.firstChild ? `This list is out of date. ${error.message}` : error.message;
    refill(trouble, problem({ ...error, message }));
  });
}

function address(params) {
  const pairs = Array.isArray(params) ? params : Object.entries(params);
  return `#/runs?${new URLSearchParams(pairs.flatMap(([name, values]) => [values].flat().map((value) => [name, value])))}`;
}

function openForm() {
  const id = h("input", { type: "search", placeholder: "Run id", "aria-label": "Run id", required: true });
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = runAddress(id.value.trim());
  };
  return h("form", { class: "page-actions", role: "search", onsubmit }, id, h("button", {}, "Open"));
}

function filterForm(filters) {
  const text = (name) => h("input", { name, value: filters[name] ?? "", placeholder: "Any" });
  const label = (value) => field("Label", h("input", { name: "label", value, placeholder: "name=value" }));
  const moment = (name) => h("input", { name, type: "datetime-local", value: localTime(filters[name]) });
  const choice = (name, known) => {
    const given = filters[name] ?? "";
    const options = known.some(([value]) => value === given) ? known : [...known, [given, given]];
    return h("select", { name, value: given }, options.map(([value, label]) => h("option", { value }, label)));
  };
  const value = (input) => {
    if (input.type !== "datetime-local") return input.value;
    // The picker shows no seconds, so a time that nobody changed stays as it came.
    return input.value === input.defaultValue ? filters[input.name] : new Date(input.value).toISOString();
  };
  const onsubmit = (event) => {
    event.preventDefault();
    const given = [...event.target.elements].filter((input) => input.name && input.value);
    location.hash = address(given.map((input) => [input.name, value(input)]));
  };
  return h(
    "form",
    { class: "run-filters", onsubmit },
    field("Session", text("sessionId")),
    field("Workflow", text("workflowId")),
    field("Status", choice("status", [["", "Any"], ...STATUSES.map((status) => [status, status])])),
    [...(filters.label ?? []), ""].map(label),
    field("Concurrency key", text("concurrencyKey")),
    field("Idempotency key", text("idempotencyKey")),
    field("Parked runs", choice("parked", KINDS)),
    field("Child runs", choice("child", KINDS)),
    filters.parentExecutionId && field("Child of", text("parentExecutionId")),
    field("Since", moment("since")),
    field("Until", moment("until")),
    h(
      "div",
      { class: "page-actions" },
      h("button", { class: "primary" }, "Search"),
      Object.keys(filters).length > 0 && h("a", { href: "#/runs" }, "Clear"),
    ),
  );
}

function localTime(iso) {
  // The server takes a time with no zone as UTC, and a browser takes it as local.
  const date = new Date(/:\d\d(\.\d+)?$/.test(iso) && !/[+-]\d\d:\d\d$/.test(iso) ? `${iso}Z` : iso);
  return Number.isNaN(date.getTime()) ? "" : new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

/** Each label narrows the list to the runs that have it, and so does the concurrency key. */
function marks(run, filters) {
  const link = (text, more) => h("a", { href: address({ ...filters, ...more }), title: text }, text);
  const labels = Object.entries(run.labels).map(([name, value]) => `${name}=${value}`);
  const links = labels.map((label) => link(label, { label: [...new Set([...(filters.label ?? []), label])] }));
  if (run.concurrencyKey) links.push(link(`key: ${run.concurrencyKey}`, { concurrencyKey: run.concurrencyKey }));
  return links.length > 0 && h("div", { class: "run-marks" }, links);
}

function runTable(runs, filters) {
  return table(
    ["Status", "Run", "Workflow", "Submitted", "Waited", "Elapsed"],
    runs.map((run) => [
      statusBadges(run),
      h(
        "div",
        {},
        runLink(run.executionId),
        marks(run, filters),
        run.parentExecutionId && h("div", { class: "run-parent" }, `${childLabel(run)} `, parentLink(run), run.parentNodeId !== UNDOING && ` at ${run.parentNodeId}`),
        (run.status === "RUNNING" || run.parked) && run.waiting && h("div", { class: "run-wait" }, waitText(run.waiting.blockedBy[0])),
        run.error && h("div", { class: "run-error", title: run.error }, legible(run.error)),
      ),
      workflowLink(run.sessionId, run.workflowId),
      time(run.submitTime),
      h("td", { "data-name": "waited" }, elapsed(run.submitTime, run.startTime ?? run.endTime)),
      h("td", { "data-name": "elapsed" }, elapsed(run.startTime, run.endTime)),
    ]),
  );
}

function nothing(query, me, hasMore) {
  if (hasMore) return empty("No match so far", "Many runs match only some of the filters. Older goes on with the search.");
  if (query.size) return empty("No run matches", "Ids, labels and keys must match in full.");
  const title = me.sessions ? "No runs in this key's sessions" : "No runs yet";
  return empty(title, "Start one from Sessions, or with: yukta workflow start SESSION WORKFLOW");
}

function pager(filters, cursor, nextCursor) {
  return h(
    "div",
    { class: "page-actions pager" },
    cursor && h("a", { href: address(filters) }, "← Newest"),
    nextCursor && h("a", { href: address({ ...filters, cursor: nextCursor }) }, "Older →"),
  );
}
