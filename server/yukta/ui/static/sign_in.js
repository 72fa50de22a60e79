// Signing in at an OpenID Connect issuer, with PKCE. The server exchanges the code.

import { get, key, send } from "./api.js";

const BEGUN_ITEM = "yukta.signIn";
const RENEWAL_ITEM = "yukta.renewal";
const LOOK_MS = 10_000;

const base64url = (bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes))).replace(/\+/g, "-").replace(/\//g, "_").replace(/=/g, "");
const random = () => base64url(crypto.getRandomValues(new Uint8Array(48)));
const here = () => location.origin + location.pathname;
const take = (item) => {
  const value = JSON.parse(sessionStorage.getItem(item));
  sessionStorage.removeItem(item);
  return value;
};

export const offers = async (signal) => (await get("/auth/issuers", { signal })).data;

export async function begin({ issuer, clientId, scopes, authorizationEndpoint }) {
  if (!authorizationEndpoint) throw new Error("The server cannot reach the issuer. Try again later.");
  if (!crypto.subtle) throw new Error("A browser signs in only on a page that is served over HTTPS, or from localhost.");
  const [verifier, state, url] = [random(), random(), new URL(authorizationEndpoint)];
  const challenge = base64url(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(verifier)));
  sessionStorage.setItem(BEGUN_ITEM, JSON.stringify({ issuer, verifier, state, page: location.hash }));
  const query = { response_type: "code", client_id: clientId, redirect_uri: here(), scope: scopes.join(" "), state };
  for (const pair of Object.entries({ ...query, code_challenge: challenge, code_challenge_method: "S256" })) url.searchParams.set(...pair);
  location.assign(url);
}

/** If the issuer has just sent the browser back, this signs in, and returns to the page that was wanted. */
export async function finish() {
  const answer = new URLSearchParams(location.search);
  if (!answer.has("state")) return;
  const begun = take(BEGUN_ITEM);
  history.replaceState(null, "", here() + (begun?.page ?? ""));
  if (begun?.state !== answer.get("state")) throw new Error("That sign-in was not begun in this tab.");
  if (!answer.has("code")) throw new Error(`The sign-in failed: ${answer.get("error_description") ?? answer.get("error")}`);
  await exchange({ issuer: begun.issuer, code: answer.get("code"), codeVerifier: begun.verifier, redirectUri: here() });
}

export const forget = () => take(RENEWAL_ITEM);

export async function renewIfDue() {
  if (!(JSON.parse(sessionStorage.getItem(RENEWAL_ITEM))?.dueMs < Date.now())) return;
  const renewal = take(RENEWAL_ITEM);
  await exchange({ issuer: renewal.issuer, refreshToken: renewal.refreshToken }).catch((error) => {
    if (error.passing) sessionStorage.setItem(RENEWAL_ITEM, JSON.stringify(renewal));
  });
}

async function exchange(body) {
  const { token, expiresInSeconds, refreshToken } = (await send("POST", "/auth/token", { body })).data;
  key.set(token);
  const dueMs = Date.now() + expiresInSeconds * 500;
  if (refreshToken) sessionStorage.setItem(RENEWAL_ITEM, JSON.stringify({ issuer: body.issuer, refreshToken, dueMs }));
}

setInterval(renewIfDue, LOOK_MS);
