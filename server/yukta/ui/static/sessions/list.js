// The sessions that this key may see.

import { get, path } from "../api.js";
import { empty, h } from "../dom.js";
import { refill } from "../runs/parts.js";

const PAGE_SIZE = 1000;

export default async function (main, { query, me, signal }) {
  const cursor = query.get("cursor");
  const { data: ids, nextCursor } = await get("/api/sessions", { params: { limit: PAGE_SIZE, ...(cursor && { cursor }) }, signal });
  const list = h("div", {});
  const filter = h("input", { type: "search", placeholder: "Filter", "aria-label": "Filter sessions", oninput: render });

  function render() {
    const found = ids.filter((id) => id.toLowerCase().includes(filter.value.toLowerCase()));
    if (found.length) refill(list, h("ul", { class: "session-list" }, ...found.map(tile)));
    else if (ids.length) refill(list, empty("No session matches", cursor || nextCursor ? "The filter covers only this page." : "Try a shorter filter."));
    else if (cursor) refill(list, empty("No more sessions"));
    else if (me.sessions) refill(list, empty("None of this key's sessions exists", `It is limited to: ${me.sessions.join(", ")}`));
    else refill(list, empty("No sessions yet", "Apply one with: yukta session apply FILE"));
  }

  render();
  main.append(
    h("div", { class: "page-head" }, h("h1", {}, "Sessions"), ids.length > 0 && filter),
    list,
    h(
      "div",
      { class: "page-actions pager" },
      cursor && h("a", { href: "#/sessions" }, "← First"),
      nextCursor && h("a", { href: path`#/sessions?cursor=${nextCursor}` }, "Next →"),
    ),
  );
}

function tile(id) {
  return h(
    "li",
    { class: "card" },
    h("a", { class: "session-name", href: path`#/sessions/${id}` }, id),
    h("a", { href: path`#/runs?sessionId=${id}`, "aria-label": `Runs of ${id}` }, "Runs"),
  );
}
