// What waits for a signal, in every session that this key may see or in one.

import { get, path, poll } from "../api.js";
import { empty, h, problem } from "../dom.js";
import { field, refill } from "../runs/parts.js";
import { approvalList } from "./list.js";

const PAGE_SIZE = 50;
const POLL_MS = 3000;

export default function (main, { query, me, signal }) {
  const [sessionId, cursor] = [query.get("sessionId"), query.get("cursor")];
  const route = sessionId ? path`/api/sessions/${sessionId}/approvals` : "/api/approvals";
  const address = (params) => `#/inbox?${new URLSearchParams(Object.entries(params).filter(([, value]) => value))}`;
  const [trouble, pager] = [h("div", {}), h("div", { class: "page-actions pager" })];
  const nothing = () =>
    cursor ? empty("No more approvals") : empty("Nothing waits for an answer", "A message that a WAIT_FOR_SIGNAL node holds appears here.");
  const list = approvalList(me, (rows) => h("section", { class: "card page-card" }, rows ?? nothing()), { withRuns: true });
  const session = h("input", { type: "search", value: sessionId, placeholder: "All" });

  function onsubmit(event) {
    event.preventDefault();
    location.hash = address({ sessionId: session.value });
  }

  async function load() {
    const { data, nextCursor } = await get(route, { params: { limit: PAGE_SIZE, cursor }, signal });
    refill(trouble);
    list.show(data);
    refill(
      pager,
      cursor && h("a", { href: address({ sessionId }) }, "← First"),
      nextCursor && h("a", { href: address({ sessionId, cursor: nextCursor }) }, "Next →"),
    );
  }

  function onError(error) {
    const stale = list.element.hasChildNodes() ? "This list may be out of date. " : "";
    refill(trouble, problem({ ...error, message: stale + error.message }));
  }

  main.append(
    h("div", { class: "page-head" }, h("h1", {}, "Inbox")),
    h("form", { class: "run-filters", onsubmit }, field("Session", session), h("button", {}, "Show")),
    trouble,
    list.element,
    pager,
  );
  poll(load, POLL_MS, signal, onError);
}
