// Messages that wait for a signal, and the dialog that answers one.

import { may, path, randomKey, send } from "../api.js";
import { h, problem, time, toast } from "../dom.js";
import { facts, field, legible, refill, runLink, workflowLink } from "../runs/parts.js";
import { isDue } from "../runs/waits.js";

const DECISIONS = [
  { decision: "APPROVE", label: "Approve", noun: "approval", look: "primary" },
  { decision: "REJECT", label: "Reject", noun: "rejection", look: "primary danger" },
];

const nameOf = ({ executionId, approvalId }) => `${executionId}/${approvalId}`;

const question = ({ message, signal }) => legible(message || `Waits for the signal ${signal}`);

/** Gives the `element`, and `show(approvals)`. `frame(list)` is what the element holds; the list is null if it is empty. */
export function approvalList(me, frame, { withRuns = false } = {}) {
  const element = h("div", {});
  // An answer that was read before one of these was settled must not bring it back.
  const settled = new Set();
  let latest = [];

  function row(approval) {
    const onSettled = () => {
      settled.add(nameOf(approval));
      show(latest);
    };
    const button = (choice) =>
      h("button", { class: choice.decision === "REJECT" && "danger", onclick: () => ask(approval, choice, onSettled) }, choice.label);
    const late = isDue(approval.until);
    // The name tells apart rows that look alike, so that a button never stays for another message.
    return h(
      "li",
      { "data-approval": nameOf(approval) },
      h("div", {}, h("p", { class: "approval-question" }, question(approval)), about(approval, withRuns)),
      late ? h("span", { class: "muted" }, "Its time is up") : may(me, "OPERATOR") && h("div", { class: "page-actions" }, DECISIONS.map(button)),
    );
  }

  function show(approvals) {
    latest = approvals;
    const open = approvals.filter((each) => !settled.has(nameOf(each)));
    refill(element, frame(open.length ? h("ul", { class: "approvals" }, open.map(row)) : null));
  }

  return { element, show };
}

function about({ sessionId, workflowId, executionId, signal, key, since, until }, withRun) {
  return facts([
    ["Workflow", withRun && workflowLink(sessionId, workflowId)],
    ["Run", withRun && runLink(executionId)],
    ["Signal", signal],
    ["Key", key],
    ["Since", time(since)],
    ["Times out", until && time(until)],
  ]);
}

function ask(approval, { decision, label, noun, look }, onSettled) {
  const data = h("textarea", { class: "mono", rows: 3, spellcheck: "false", placeholder: '{"note": "…"}' });
  const submit = h("button", { class: look }, label);
  const trouble = h("div", {});
  // The same input keeps its key, so a retry after a lost answer learns what became of the first try.
  let last = {};

  function body() {
    const text = data.value.trim() || "null";
    try {
      JSON.parse(text);
    } catch (error) {
      data.focus();
      throw new Error(`The data is not JSON: ${error.message}`);
    }
    // The data goes as it was typed: parsing it would round large integers.
    return `${JSON.stringify({ decision, approvalId: approval.approvalId }).slice(0, -1)},"data":${text}}`;
  }

  async function onsubmit(event) {
    event.preventDefault();
    refill(trouble);
    submit.disabled = true;
    try {
      const text = body();
      if (text !== last.text) last = { text, key: randomKey() };
      const route = path`/api/executions/${approval.executionId}/signals/${approval.signal}`;
      await send("POST", route, { body: text, headers: { "Idempotency-Key": last.key } });
      toast(`Your ${noun} is stored`);
      dialog.close();
      onSettled();
    } catch (error) {
      const outcome = `This ${noun} ${error.uncertain ? "may or may not have been" : "was not"} stored.`;
      if (dialog.open) refill(trouble, problem(error), h("p", {}, outcome, error.uncertain && " It is safe to send it again."));
      else toast(`${outcome} ${error.message}`);
      if (error.status === 409) onSettled();
    } finally {
      submit.disabled = false;
    }
  }

  const dialog = h(
    "dialog",
    { class: "question approval-dialog", "aria-labelledby": "question", onclose: () => dialog.remove() },
    h(
      "form",
      { onsubmit },
      h("p", { id: "question", class: "approval-question" }, question(approval)),
      about(approval, true),
      field("Data (JSON, optional)", data),
      trouble,
      h("div", { class: "row" }, h("button", { type: "button", onclick: () => dialog.close() }, "Close"), submit),
    ),
  );
  document.body.appendChild(dialog).showModal();
  data.focus();
}
