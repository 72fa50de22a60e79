// What a run was started with, which is fetched only when someone asks for it.

import { get, path } from "../api.js";
import { h, problem } from "../dom.js";
import { indented, textAt } from "../json.js";
import { startForm } from "../sessions/start.js";
import { showPayload } from "./blobs.js";
import { refill } from "./parts.js";

export function payloadBox(current, me, signal) {
  const body = h("div", {});

  async function ontoggle({ target }) {
    if (!target.open) return;
    refill(body, h("p", { class: "muted" }, "Loading…"));
    try {
      const { text } = await get(path`/api/executions/${current().executionId}`, { params: { payload: true }, signal });
      const payload = textAt(text, "data", "payload");
      const again = h("button", { type: "button", onclick: () => againDialog(current(), payload, me, signal) }, "Run again with this payload");
      body.replaceChildren(...showPayload(payload, current().sessionId), h("div", { class: "page-actions" }, again));
    } catch (error) {
      if (!signal.aborted) refill(body, error.status === 403 ? h("p", { class: "muted" }, error.message) : problem(error));
    }
  }

  return h("details", { class: "run-payload", ontoggle }, h("summary", {}, "Payload"), body);
}

/** The start form of the run's workflow, with a payload that can be changed first. */
export function againDialog(run, payload, me, signal) {
  const form = startForm(run.sessionId, run.workflowId, undefined, me, signal, { payload: indented(payload), run });
  const dialog = h("dialog", { class: "again-dialog", "aria-label": "Start a run", onclose: () => dialog.remove() }, form);
  form.querySelector(".run-filters").append(h("button", { type: "button", onclick: () => dialog.close() }, "Cancel"));
  signal.addEventListener("abort", () => dialog.close());
  document.body.appendChild(dialog).showModal();
}
