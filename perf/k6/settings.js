// The environment variables that shape a test. A bad one stops k6 before it sends anything.

import exec from "k6/execution";

const UNIT_S = { ms: 0.001, s: 1, m: 60, h: 3600, d: 86400 };
const DURATION_PART = /(\d+(?:\.\d+)?)(ms|s|m|h|d)/g;

export function refuse(name, value, expected) {
  exec.test.abort(`${name}=${value}: ${expected}`);
}

export function seconds(name, fallback, leastS = 1) {
  const text = __ENV[name] || fallback;
  let total = 0;
  const rest = text.replace(DURATION_PART, (_, amount, unit) => {
    total += amount * UNIT_S[unit];
    return "";
  });
  if ((rest && text !== "0") || total < leastS || total > 7 * UNIT_S.d) {
    refuse(name, text, `expected a duration from ${leastS}s to 7d, such as 30s, 10m or 1h30m`);
  }
  return total;
}

export function rate(fallback) {
  const value = Number(__ENV.RATE || fallback);
  if (!(value >= 0.1 && value <= 100000)) refuse("RATE", __ENV.RATE, "expected starts a second, from 0.1 to 100000");
  return value;
}

// Each follows one run at a time. The default keeps up with runs that take a second.
export function virtualUsers(perSecond) {
  const value = Number(__ENV.VUS || Math.min(2000, Math.max(50, Math.ceil(perSecond))));
  if (!(Number.isInteger(value) && value >= 1 && value <= 50000)) {
    refuse("VUS", __ENV.VUS, "expected a whole number from 1 to 50000");
  }
  return value;
}

function baseUrl() {
  const url = __ENV.BASE_URL || "http://127.0.0.1:9858";
  if (url.includes("@")) refuse("BASE_URL", "...", "expected no user or password in it; give the key as API_KEY");
  if (!/^https?:\/\/[^\s/?#]+(\/[^\s?#]*)?$/.test(url)) {
    refuse("BASE_URL", url, "expected a URL such as http://127.0.0.1:9858");
  }
  return url.replace(/\/+$/, "");
}

function apiKey() {
  const key = (__ENV.API_KEY || "").trim();
  if (/[\x00-\x1f\x7f]/.test(key)) refuse("API_KEY", "...", "expected one line with no control characters");
  return key;
}

function payload() {
  try {
    return JSON.parse(__ENV.PAYLOAD || '{"name": "Ada", "total": 250}');
  } catch (error) {
    return refuse("PAYLOAD", __ENV.PAYLOAD, `expected JSON (${error.message})`);
  }
}

export const BASE_URL = baseUrl();
export const API_KEY = apiKey();
export const PAYLOAD = payload();
export const PATIENCE_S = seconds("PATIENCE", "60s");
