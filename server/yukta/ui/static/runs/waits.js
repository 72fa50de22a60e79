// What a run or a node waits for, and until when.

import { now } from "../api.js";
import { duration, h, time } from "../dom.js";
import { runLink } from "./parts.js";

const msUntil = (iso) => Date.parse(iso) - now();

export const isDue = (until) => Boolean(until) && msUntil(until) <= 0;

export const timeLeft = (until) => (isDue(until) ? "due" : `${duration(msUntil(until))} left`);

function when(until) {
  const span = duration(Math.abs(msUntil(until)));
  return [time(until), " ", h("span", { class: "relative" }, isDue(until) ? `(${span} ago)` : `(in ${span})`)];
}

/** The server's sentence, with its time made local and the child that it names made a link. */
export function waitText({ limit, scope, message, until }) {
  const childId = limit === "child" && scope?.split(" ").at(-1);
  const words = childId ? ["its child run ", runLink(childId), " is parked"] : message;
  if (!until) return words;
  return [message.endsWith(until) ? message.slice(0, -until.length) : [words, " until "], when(until)];
}
