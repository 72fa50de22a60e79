// What a node received and sent, a page at a time.

import { get, path } from "../api.js";
import { badge, duration, h, problem, time } from "../dom.js";
import { members, textAt } from "../json.js";
import { againDialog } from "./payload.js";
import { isUnfinished, legible, refill, runLink, showJson } from "./parts.js";

const PAGE_SIZE = 20;
const PREVIEW_CHARS = 200;
// A search through a long journal takes many requests. After so many, the user says whether it goes on.
const REQUESTS_AT_A_TIME = 25;

const hasFailures = ({ metadata }) => Boolean(metadata.error || metadata.failed);

/** Gives the `element`, and `follow(task)`, which reads the page again when the node's status has changed or the run has ended. */
export function messageList(current, task, steer, me, signal) {
  const { nodeId } = task;
  const route = path`/api/executions/${current().executionId}/nodes/${nodeId}/messages`;
  const onlyFailed = h("input", { type: "checkbox", checked: hasFailures(task), onchange: () => turnTo([null]) });
  const [list, foot] = [h("div", { class: "message-list" }), h("div", {})];
  const stateOf = (one) => `${one.status} ${isUnfinished(current())}`;
  let [pages, asked, status] = [[null], 0, stateOf(task)];

  async function turnTo(cursors) {
    const mine = ++asked;
    pages = cursors;
    refill(foot, h("p", { class: "muted" }, "Loading…"));
    try {
      const found = [];
      let cursor = pages.at(-1);
      for (let request = 0; request < REQUESTS_AT_A_TIME && !found.length; request++) {
        const params = { limit: PAGE_SIZE, failed: onlyFailed.checked, cursor };
        const { data, text, nextCursor } = await get(route, { params, signal });
        if (mine !== asked) return;
        const texts = members(textAt(text, "data"));
        found.push(...data.map((message, index) => draw(message, texts.get(index), data.length === 1)));
        if (!(cursor = nextCursor)) break;
      }
      list.replaceChildren(...found);
      refill(foot, footer(found.length, cursor));
    } catch (error) {
      if (signal.aborted || mine !== asked) return;
      list.replaceChildren();
      refill(foot, error.status === 403 ? h("p", { class: "muted" }, error.message) : problem(error));
    }
  }

  const button = (label, onclick) => h("button", { type: "button", onclick }, label);

  function footer(count, next) {
    const none = next ? "None so far." : `No ${pages.length > 1 ? "more " : ""}${onlyFailed.checked ? "failed " : ""}messages.`;
    return h(
      "div",
      { class: "page-actions pager" },
      !count && h("span", { class: "muted" }, none),
      pages.length > 1 && button("Earlier", () => turnTo(pages.slice(0, -1))),
      next && button(count ? "Later" : "Search on", () => turnTo([...pages, next])),
    );
  }

  function draw(message, text, open) {
    const input = message.received && textAt(text, "received", "payload");
    const failedTheNode = () => message.error && current().tasks.find((one) => one.nodeId === nodeId).metadata.error;
    const body = () =>
      h(
        "div",
        { class: "message-body" },
        h("div", { class: "muted" }, "Message ", h("code", {}, message.messageId), remarks(message)),
        h("div", { class: "page-columns" }, receivedPart(message, text), sentPart(message, text)),
        attemptsPart(message),
        h(
          "div",
          { class: "page-actions" },
          failedTheNode() && steer.fromFailure(),
          input && button("Start a run with this input", () => againDialog(current(), input, me, signal)),
        ),
      );
    const item = h(
      "details",
      { class: "message", open, ontoggle: () => item.childElementCount === 1 && item.append(body()) },
      h("summary", {}, badge(message.continues ? "CONTINUES" : message.status), time(message.time), h("code", {}, input?.slice(0, PREVIEW_CHARS) ?? "not recorded")),
    );
    return item;
  }

  function follow(latest) {
    if (stateOf(latest) === status) return;
    status = stateOf(latest);
    if (hasFailures(latest) && pages.length === 1) onlyFailed.checked = true;
    turnTo(pages);
  }

  turnTo(pages);
  const tools = h("div", { class: "page-actions" }, h("label", {}, onlyFailed, " Only failed"), button("Refresh", () => turnTo(pages)));
  return { element: h("div", { class: "messages" }, h("div", { class: "page-head" }, h("h3", {}, "Messages"), tools), list, foot), follow };
}

const remarks = ({ waitingFor, batchId, messageId, childExecutionId }) => [
  waitingFor && ` · waits for: ${waitingFor}`,
  batchId && (batchId === messageId ? " · first of its batch" : ` · in the batch of ${batchId}`),
  childExecutionId && [" · child run ", runLink(childExecutionId)],
];

function content({ port, metadata }, text) {
  return [
    port !== "default" && h("div", { class: "muted" }, `On port ${port}`),
    showJson(textAt(text, "payload")),
    Object.keys(metadata).length > 0 && h("details", {}, h("summary", { class: "muted" }, "Metadata"), showJson(textAt(text, "metadata"))),
  ];
}

function receivedPart({ received, source }, text) {
  const shown = received ? content(received, textAt(text, "received")) : h("p", { class: "muted" }, source ? "Its sender records no checkpoints." : "Nothing is on record.");
  return h("div", { class: "message-received" }, h("h4", {}, source ? `Received from ${source}` : "Received"), shown);
}

function sentPart({ sent, status }, text) {
  const texts = members(textAt(text, "sent"));
  const none = h("p", { class: "muted" }, status === "UNKNOWN" ? "This node records no checkpoints." : "Nothing.");
  return h("div", { class: "message-sent" }, h("h4", {}, "Sent"), sent.length ? sent.map((one, index) => content(one, texts.get(index))) : none);
}

function attemptsPart({ attempts, error }) {
  const row = (attempt) =>
    h("li", {}, `${duration(attempt.durationMs)} until `, time(attempt.endTime), ": ", attempt.error ? h("span", { class: "attempt-error" }, legible(attempt.error)) : "succeeded");
  if (!attempts.length) return error && h("div", { class: "attempt-error" }, legible(error));
  return h("div", {}, h("h4", {}, "Attempts"), h("ol", {}, attempts.map(row)));
}
