// The frame around every page: sign-in, navigation and the theme.

import { access, get, key, poll } from "./api.js";
import { empty, h, problem } from "./dom.js";
import * as signIn from "./sign_in.js";

const THEME_ITEM = "yukta.theme";
const KEY_LAPSED = "Your API key is no longer valid.";
const PAGES = [
  { pattern: /^\/?$/, module: "./control/page.js", tab: "#/", title: "Control" },
  { pattern: /^\/runs\/?$/, module: "./runs/list.js", tab: "#/runs", title: "Runs" },
  { pattern: /^\/runs\/([^/]+)$/, module: "./runs/run.js", tab: "#/runs", title: "Runs" },
  { pattern: /^\/inbox\/?$/, module: "./approvals/inbox.js", tab: "#/inbox", title: "Inbox" },
  { pattern: /^\/schedules\/?$/, module: "./schedules.js", tab: "#/schedules", title: "Schedules" },
  { pattern: /^\/sessions\/?$/, module: "./sessions/list.js", tab: "#/sessions", title: "Sessions" },
  { pattern: /^\/sessions\/([^/]+)$/, module: "./sessions/session.js", tab: "#/sessions", title: "Sessions" },
];

const byId = (id) => document.getElementById(id);

let me = null;
let visit = new AbortController();

/** Ends what the last view was doing. The next gets a new element, so a late answer cannot draw over it. */
function openView(...title) {
  visit.abort();
  visit = new AbortController();
  for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
  const main = h("main", { tabindex: -1 });
  document.querySelector("main").replaceWith(main);
  document.title = [...title, "Yukta"].filter(Boolean).join(" · ");
  return { main, signal: visit.signal };
}

function locate() {
  const [route, search] = location.hash.slice(1).split(/\?(.*)/s);
  const page = PAGES.find(({ pattern }) => pattern.test(route));
  try {
    const id = page?.pattern.exec(route)[1];
    return { page, id: id && decodeURIComponent(id), query: new URLSearchParams(search) };
  } catch {
    return {}; // A broken percent escape names no page.
  }
}

async function showPage({ focus = false } = {}) {
  const { page, id, query } = locate();
  const { main, signal } = openView(id, page?.title);
  for (const link of byId("pages").children) link.ariaCurrent = link.hash === page?.tab ? "page" : null;
  if (focus) main.focus({ preventScroll: true });
  if (!page) {
    main.append(empty("There is no such page", h("a", { href: "#/" }, "Go to Control")));
    return;
  }
  try {
    const { default: render } = await import(page.module);
    if (!signal.aborted) await render(main, { id, query, me, signal });
  } catch (error) {
    if (signal.aborted) return;
    // Only a reload makes a browser fetch a module again once that has failed.
    const retry = h("button", { onclick: () => location.reload() }, "Try again");
    const title = h("h1", {}, error.status === 404 ? "Not found" : "Cannot show this page");
    main.replaceChildren(h("section", { class: "card lone" }, title, problem(error), retry));
    if (error.name !== "ApiError") console.error(error);
  }
}

function setCaller(caller) {
  me = caller;
  byId("pages").hidden = !me;
  byId("sign-out").hidden = !key.get();
  byId("caller").textContent = me ? `${key.get() ? me.name : "No key needed"} · ${me.role}` : "";
}

/** Asks who we are until a leader answers. A server with no keys knows everyone, so it never leads to the form. */
function enter(complaintIfRefused) {
  const { main, signal } = openView();
  const identify = async () => {
    setCaller((await get("/api/whoami", { signal })).data);
    showPage();
  };
  poll(identify, 1000, signal, (error) => {
    if (error.status === 401) return showSignIn(key.get() && complaintIfRefused);
    setCaller(null);
    const hint = h("p", { class: "muted" }, "This page keeps trying.");
    const title = h("h1", {}, error.reason === "not_leader" ? "Waiting for a leader" : "Waiting for the server");
    main.replaceChildren(h("section", { class: "card lone" }, title, problem(error), hint));
  });
}

function showSignIn(complaint) {
  key.forget();
  signIn.forget();
  setCaller(null);
  const input = h("input", { type: "password", required: true, pattern: ".*\\S.*", autocomplete: "current-password" });
  const onsubmit = (event) => {
    event.preventDefault();
    key.set(input.value.trim());
    enter("That API key is not valid.");
  };
  const { main, signal } = openView("Sign in");
  const issuers = h("div", { class: "issuers" });
  const offerButton = (offer) =>
    h("button", { type: "button", onclick: () => signIn.begin(offer).catch((error) => showSignIn(error.message)) }, `Sign in with ${new URL(offer.issuer).host}`);
  signIn.offers(signal).then((offers) => issuers.append(...offers.map(offerButton)), () => {});
  main.append(
    h(
      "form",
      { class: "card lone", onsubmit },
      h("h1", {}, "Sign in to Yukta"),
      complaint && problem({ message: complaint }),
      issuers,
      h("label", {}, "API key", input),
      h("button", { class: "primary" }, "Sign in"),
      h("p", { class: "muted" }, "The key is kept in this tab, and sent only to this server."),
    ),
  );
  input.focus();
}

function setTheme(theme) {
  document.documentElement.dataset.theme = byId("theme").value = theme;
  localStorage.setItem(THEME_ITEM, theme);
}

byId("skip").addEventListener("click", () => document.querySelector("main").focus());
byId("theme").addEventListener("change", (event) => setTheme(event.target.value));
byId("sign-out").addEventListener("click", () => showSignIn());
access.addEventListener("unauthenticated", () => me && showSignIn(key.get() && KEY_LAPSED));
addEventListener("hashchange", () => me && showPage({ focus: true }));

setTheme(localStorage.getItem(THEME_ITEM) ?? "system");
signIn.finish().then(signIn.renewIfDue).then(() => enter(KEY_LAPSED), (error) => showSignIn(error.message));
