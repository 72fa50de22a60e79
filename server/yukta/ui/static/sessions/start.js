// Starts a run and goes to it.

import { may, randomKey, send } from "../api.js";
import { h, problem, toast } from "../dom.js";
import { field, refill, runAddress } from "../runs/parts.js";
import { payloadFields } from "./payload.js";

/** `earlier` has a `payload` to begin with, and the `run` whose trigger, key and labels are kept. */
export function startForm(sessionId, workflowId, schemaText, me, signal, earlier = {}) {
  const payload = h("textarea", { class: "mono", rows: 5, spellcheck: "false", placeholder: "{}", value: earlier.payload });
  const fields = payloadFields(schemaText, payload);
  const concurrencyKey = h("input", { placeholder: "None", value: earlier.run?.concurrencyKey });
  const priority = h("input", { type: "number", step: 1, placeholder: "0" });
  const startAt = h("input", { type: "datetime-local" });
  const trouble = h("div", {});
  // The same input keeps its key, so neither a double click nor a retry after a lost answer starts a second run.
  let last = {};

  function body() {
    const text = payload.value.trim() || "{}";
    try {
      JSON.parse(text);
    } catch (error) {
      payload.focus();
      throw new Error(`The payload is not JSON: ${error.message}`);
    }
    const options = {
      trigger: earlier.run?.trigger?.type === "API_TRIGGER" ? undefined : earlier.run?.trigger?.nodeId,
      labels: earlier.run?.labels,
      concurrencyKey: concurrencyKey.value || undefined,
      startAt: startAt.value ? new Date(startAt.value).toISOString() : undefined,
      priority: priority.value ? priority.valueAsNumber : undefined,
    };
    // The payload goes as it was typed: parsing it would round large integers and turn 3.10 into 3.1.
    return `${JSON.stringify({ sessionId, workflowId, options }).slice(0, -1)},"payload":${text}}`;
  }

  async function onsubmit(event) {
    event.preventDefault();
    refill(trouble);
    fields?.mark();
    try {
      const text = body();
      if (text !== last.text) last = { text, key: randomKey() };
      const { data } = await send("POST", "/api/workflow/start", { body: text, headers: { "Idempotency-Key": last.key } });
      if (data.skipped) toast(`Start skipped: run ${data.executionId} has the same key, and is unfinished`);
      else if (signal.aborted) toast(`Start: the new run is ${data.executionId}`);
      if (!signal.aborted) location.hash = runAddress(data.executionId);
    } catch (error) {
      fields?.mark(error.errors);
      const doubt = "The run may have been accepted. Start again with the same input: that cannot make a second one.";
      if (signal.aborted) toast(`Start ${error.uncertain ? "may or may not have taken effect." : "failed:"} ${error.message}`);
      else refill(trouble, problem(error), error.uncertain && h("p", {}, doubt));
    }
  }

  return h(
    "form",
    { class: "card page-card start-form", onsubmit },
    h("h2", {}, "Start a run"),
    fields?.element,
    field("Payload (JSON)", payload),
    h(
      "div",
      { class: "run-filters" },
      field("Concurrency key", concurrencyKey),
      field("Not before", startAt),
      may(me, "ADMIN") && field("Priority", priority),
      h("button", { class: "primary" }, "Start"),
    ),
    trouble,
  );
}
