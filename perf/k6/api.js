// Requests to the server under test.

import http from "k6/http";
import { refusals } from "./metrics.js";
import { API_KEY, BASE_URL } from "./settings.js";

export const REQUEST_TIMEOUT_S = 30;
export const REQUEST_RATE_ADVICE =
  "The key's request rate limit refused requests (429, request_rate). For a load test, start the server with " +
  "-Dyukta.rate-limit-per-minute=0. Do not do that in production.";

const PARAMS = {
  headers: { "Content-Type": "application/json", ...(API_KEY && { Authorization: `Bearer ${API_KEY}` }) },
  timeout: `${REQUEST_TIMEOUT_S}s`,
  redirects: 0,
};

// Undefined if the answer is not JSON, as a proxy's may not be.
export function field(response, path) {
  try {
    return response.json(path);
  } catch (_) {
    return undefined;
  }
}

export function request(method, path, body = null) {
  const response = http.request(method, BASE_URL + path, body, PARAMS);
  if (response.status === 429) (refusals[field(response, "reason")] ?? refusals.other).add(1);
  return response;
}

export function describe(response) {
  if (response.status === 0) return `no answer from ${BASE_URL}: ${response.error}`;
  if (field(response, "reason") === "request_rate") return REQUEST_RATE_ADVICE;
  const advice = [401, 403].includes(response.status) ? " (API_KEY must be an ADMIN key)" : "";
  return `${response.status} ${field(response, "message") ?? "with no message from Yukta"}${advice}`;
}

export function required(method, path, body) {
  const response = request(method, path, body);
  if (response.status !== 200) throw new Error(`${method} ${path}: ${describe(response)}`);
  return response;
}

export function meter(name) {
  const value = field(required("GET", `/actuator/metrics/${name}`), "measurements.0.value");
  if (typeof value !== "number") throw new Error(`${BASE_URL} gave no value for the metric ${name}`);
  return value;
}

export const residentMiB = () => meter("process.memory.rss") / 2 ** 20;
