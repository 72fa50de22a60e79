// A payload, with a download for each blob that it names.

import { address, get, path } from "../api.js";
import { h, problem, size } from "../dom.js";
import { legible, refill, showJson } from "./parts.js";

const MOST_DOWNLOADS = 20;
const BLOB_ID = /^blob_[0-9a-f-]{36}_[0-9a-f]{24}$/;

export function showPayload(text, sessionId) {
  const found = [];
  if (text.includes("$blob")) {
    JSON.parse(text, (name, value) => {
      if (BLOB_ID.test(value?.$blob) && found.length < MOST_DOWNLOADS) found.push([value.filename ?? (name || "blob"), value]);
      return value;
    });
  }
  return [showJson(text), ...found.map(([name, reference]) => download(sessionId, String(name), reference))];
}

// A link cannot send the key, so the server first gives an address that needs none.
function download(sessionId, name, { $blob: id, size: bytes }) {
  const trouble = h("div", {});
  async function onclick() {
    try {
      const { data } = await get(path`/api/sessions/${sessionId}/blobs/${id}/link`);
      h("a", { href: `${address(data.path)}&filename=${encodeURIComponent(name.slice(0, 200))}`, download: "" }).click();
      refill(trouble);
    } catch (error) {
      refill(trouble, problem(error));
    }
  }
  const label = `Download ${legible(name.slice(0, 60))}${Number.isInteger(bytes) ? ` (${size(bytes)})` : ""}`;
  return h("div", { class: "blob-download" }, h("button", { type: "button", onclick }, label), trouble);
}
