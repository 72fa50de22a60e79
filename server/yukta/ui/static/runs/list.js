// Runs, newest first. The filters live in the address, so a search can be shared.

import { get, poll } from "../api.js";
import { badge, empty, h, problem, table, time } from "../dom.js";
import { elapsed, field, legible, refill, runAddress, runLink, workflowLink } from "./parts.js";

const PAGE_SIZE = 50;
const REFRESH_MS = 3000;
const STATUSES = ["QUEUED", "RUNNING", "SUCCESS", "FAILURE", "STOPPED", "CANCELLED", "TIMED_OUT", "ABORTED"];
const FILTERS = ["sessionId", "workflowId", "status", "since", "until"];

export default function (main, { query, signal }) {
  const filters = Object.fromEntries(FILTERS.filter((name) => query.get(name)).map((name) => [name, query.get(name)]));
  const cursor = query.get("cursor");
  const trouble = h("div", {});
  const list = h("div", { class: "run-list" }, h("p", { class: "muted" }, "Loading…"));
  main.append(
    h("div", { class: "page-head" }, h("h1", {}, "Runs"), openForm()),
    h("section", { class: "card page-card" }, filterForm(filters), trouble, list),
  );

  async function refresh() {
    const params = { ...filters, ...(cursor && { cursor }), limit: PAGE_SIZE };
    const { data: runs, nextCursor } = await get("/api/executions", { params, signal });
    refill(trouble);
    refill(list, runs.length ? runTable(runs) : nothing(query), pager(filters, cursor, nextCursor));
  }

  poll(refresh, REFRESH_MS, signal, (error) => {
    if (!list.querySelector("table")) refill(list);
    refill(trouble, problem(error));
  });
}

const address = (params) => `#/runs?${new URLSearchParams(params)}`;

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
  const moment = (name) => h("input", { name, type: "datetime-local", value: localTime(filters[name]) });
  const status = h("select", { name: "status" }, h("option", { value: "" }, "Any"), ...STATUSES.map((one) => h("option", {}, one)));
  status.value = filters.status ?? "";
  const onsubmit = (event) => {
    event.preventDefault();
    const given = [...event.target.elements].filter((input) => input.name && input.value);
    const value = (input) => (input.type === "datetime-local" ? new Date(input.value).toISOString() : input.value);
    location.hash = address(given.map((input) => [input.name, value(input)]));
  };
  return h(
    "form",
    { class: "run-filters", onsubmit },
    field("Session", text("sessionId")),
    field("Workflow", text("workflowId")),
    field("Status", status),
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
  const date = new Date(iso);
  return Number.isNaN(date.getTime()) ? "" : new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

function runTable(runs) {
  return table(
    ["Status", "Run", "Workflow", "Submitted", "Waited", "Ran"],
    runs.map((run) => [
      badge(run.status === "RUNNING" && run.controlState === "PAUSED" ? "PAUSED" : run.status),
      h("div", {}, runLink(run.executionId), run.error && h("div", { class: "run-error", title: run.error }, legible(run.error))),
      workflowLink(run.sessionId, run.workflowId),
      time(run.submitTime),
      elapsed(run.submitTime, run.startTime ?? run.endTime),
      elapsed(run.startTime, run.endTime),
    ]),
  );
}

function nothing(query) {
  return query.size
    ? empty("No run matches", "Session and workflow ids must match in full.")
    : empty("No runs yet", "Start one from Sessions, or with: yukta workflow start SESSION WORKFLOW");
}

function pager(filters, cursor, nextCursor) {
  return h(
    "div",
    { class: "page-actions pager" },
    cursor && h("a", { href: address(filters) }, "← Newest"),
    nextCursor && h("a", { href: address({ ...filters, cursor: nextCursor }) }, "Older →"),
  );
}
