// Calls to the server: requests, polling and event streams.

const KEY_ITEM = "yukta.key";
const ROLES = ["VIEWER", "OPERATOR", "ADMIN"];
const READ_TIMEOUT_MS = 30_000;
const STREAM_SILENCE_MS = 20_000; // The server pings a quiet stream about every 5 s.
const MAX_BACKOFF_MS = 10_000;

/** `status` is 0 if no answer came. */
export class ApiError extends Error {
  constructor(status, { message, reason = null, errors = [] }, retryAfterMs = 0) {
    super(message);
    Object.assign(this, { name: "ApiError", status, reason, errors, retryAfterMs });
  }

  /** Whether the same request may succeed later. */
  get passing() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }

  /** Whether the server may have carried the request out all the same. */
  get uncertain() {
    return this.status === 0 || this.status >= 500;
  }
}

/** The API key, kept for this tab alone. */
export const key = {
  get: () => sessionStorage.getItem(KEY_ITEM),
  set: (value) => sessionStorage.setItem(KEY_ITEM, value),
  forget: () => sessionStorage.removeItem(KEY_ITEM),
};

/** Fires `unauthenticated` when the server does not accept the key. */
export const access = new EventTarget();

let clockOffsetMs = 0;

/** The time by the server's clock, from which the browser's may be far off. */
export const now = () => Date.now() + clockOffsetMs;

export const may = (me, role) => ROLES.indexOf(me.role) >= ROLES.indexOf(role);

/** A template tag that keeps each value inside its own path segment. */
export const path = (parts, ...values) => String.raw({ raw: parts }, ...values.map(encodeURIComponent));

/** Relative, so that a proxy may add a prefix. */
export const address = (route) => new URL(`..${route}`, import.meta.url);

/** An idempotency key. crypto.randomUUID needs HTTPS, which a server inside a cluster often lacks. */
export const randomKey = () => `ui-${crypto.getRandomValues(new Uint32Array(4)).join("-")}`;

export function get(route, { signal, ...options } = {}) {
  const deadline = AbortSignal.timeout(READ_TIMEOUT_MS);
  return send("GET", route, { ...options, signal: signal ? AbortSignal.any([signal, deadline]) : deadline });
}

/** `data` is the whole body where there is no envelope. A string `body` is sent as it is. */
export async function send(method, route, options = {}) {
  const response = await request(method, route, options);
  const text = await response.text().catch(unanswered);
  const body = isJson(response) && text ? parse(text) : text;
  const enveloped = body?.timestamp && "data" in body;
  if (enveloped) clockOffsetMs = Date.parse(body.timestamp) - Date.now();
  const data = enveloped ? body.data : body;
  return { data, text, nextCursor: response.headers.get("X-Next-Cursor"), headers: response.headers };
}

/** Runs `task` now and `periodMs` after each run ends. It rests while the tab is hidden, and slows after failures. */
export async function poll(task, periodMs, signal, onError = reportError) {
  let failures = 0;
  while (!signal.aborted) {
    let restMs = periodMs;
    try {
      await task();
      failures = 0;
    } catch (error) {
      if (signal.aborted) return;
      onError(error);
      restMs = Math.max(periodMs, backoffMs(error, failures++));
    }
    await sleep(restMs, signal);
    await visible(signal);
  }
}

/**
 * Reads server-sent events until `end` or the signal, across broken connections. Rejects if retrying cannot help.
 * `onTrouble` gets the cause of each break, and null for each connection that is made.
 */
export async function stream(route, onEvent, signal, onTrouble = () => {}) {
  const headers = { Accept: "text/event-stream" };
  let failures = 0;
  while (!signal.aborted) {
    let failure;
    try {
      for await (const { id, event, data } of events(route, headers, signal, () => onTrouble(null))) {
        if (signal.aborted) return;
        if (id) headers["Last-Event-ID"] = id;
        if (event !== "interrupted") failures = 0;
        onEvent(event, parse(data), data);
        if (event === "end") return;
      }
    } catch (error) {
      if (signal.aborted) return;
      if (!error.passing) throw error;
      failure = error;
    }
    onTrouble(failure ?? new ApiError(0, { message: "The server closed the connection." }));
    await sleep(backoffMs(failure, failures++), signal);
    await visible(signal);
  }
}

// EventSource cannot send a key in a header.
async function* events(route, headers, signal, onOpen) {
  const connection = new AbortController();
  const watch = () => setTimeout(() => connection.abort(new DOMException("", "TimeoutError")), STREAM_SILENCE_MS);
  let watchdog = watch();
  try {
    const response = await request("GET", route, { headers, signal: AbortSignal.any([signal, connection.signal]) });
    onOpen();
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let unfinished = "";
    for (;;) {
      const { value, done } = await reader.read().catch(unanswered);
      if (done) return;
      clearTimeout(watchdog);
      watchdog = watch();
      const blocks = (unfinished + value).split("\n\n");
      unfinished = blocks.pop();
      yield* blocks.map(fieldsOf).filter((fields) => fields.data);
    }
  } finally {
    clearTimeout(watchdog);
    connection.abort();
  }
}

const fieldsOf = (block) => Object.fromEntries(block.split("\n").map((line) => line.split(/: ?(.*)/s, 2)));

async function request(method, route, { params = {}, body, headers, signal }) {
  const url = address(route);
  for (const [name, values] of params instanceof URLSearchParams ? params : Object.entries(params)) {
    for (const value of [values].flat()) if (value != null && value !== "") url.searchParams.append(name, value);
  }
  const sent = new Headers(headers);
  if (key.get()) sent.set("Authorization", `Bearer ${asBytes(key.get())}`);
  if (body !== undefined) sent.set("Content-Type", "application/json");
  const text = typeof body === "string" ? body : JSON.stringify(body);
  const response = await fetch(url, { method, headers: sent, body: text, signal, cache: "no-store" }).catch(unanswered);
  if (response.ok) return response;

  const failure = isJson(response) ? await response.json().catch(unanswered) : {};
  failure.message ??= `The server answered ${response.status} ${response.statusText}`;
  if (response.status === 401) access.dispatchEvent(new Event("unauthenticated"));
  throw new ApiError(response.status, failure, 1000 * Number(response.headers.get("Retry-After")) || 0);
}

function unanswered(error) {
  throw error.name === "AbortError" ? error : new ApiError(0, { message: "The server is not answering." });
}

// A header takes one byte for each character.
const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

const isJson = (response) => response.headers.get("Content-Type")?.startsWith("application/json");

/** An integer too large for a Number keeps its digits, which `JSON.stringify` and `h` write out again. */
function parse(text) {
  if (!JSON.rawJSON || !/\d{16}/.test(text)) return JSON.parse(text);
  const tooLarge = (value) => typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return JSON.parse(text, (_, value, { source }) => (tooLarge(value) ? JSON.rawJSON(source) : value));
}

const backoffMs = (error, failures) =>
  Math.max(error?.retryAfterMs ?? 0, Math.min(1000 * 2 ** failures, MAX_BACKOFF_MS));

function sleep(ms, signal) {
  return new Promise((resolve) => {
    const timer = setTimeout(wake, ms);
    signal.addEventListener("abort", wake);
    function wake() {
      clearTimeout(timer);
      signal.removeEventListener("abort", wake);
      resolve();
    }
  });
}

async function visible(signal) {
  while (document.hidden && !signal.aborted) await sleep(250, signal);
}
