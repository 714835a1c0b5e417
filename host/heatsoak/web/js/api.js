// Requests to the host. Paths are relative, so the dashboard also works under a proxy's prefix.
import { DOWN_STATUSES, hostReturns, watched } from "./connection.js";

export class Unreachable extends Error {}

/** A tag that escapes each value as one path segment: path`runs/${id}`. */
export const path = (parts, ...values) => String.raw({ raw: parts }, ...values.map(encodeURIComponent));

export function queryString(query) {
  const pairs = Object.entries(query).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  const text = new URLSearchParams(pairs.filter(([, value]) => value != null && value !== "")).toString();
  return text && `?${text}`;
}

export const url = (route, query = {}) => `v1/${route}${queryString(query)}`;

async function request(address, options) {
  const lost = (error, cause = "The host is not answering.") => {
    if (error?.name === "AbortError") throw error;
    hostReturns();
    throw new Unreachable(cause, { cause: error });
  };
  const response = await watched(fetch(address, options)).catch(lost);
  if (response.status === 401) location.reload();
  const body = await watched(response.text()).catch(lost);
  if (response.ok) return body ? JSON.parse(body) : null;
  const reply = response.headers.get("Content-Type") === "application/json" ? JSON.parse(body) : {};
  if (DOWN_STATUSES.includes(response.status)) lost(null, reply.detail);
  throw Object.assign(new Error(reply.detail ?? `The host answered ${response.status}.`), { status: response.status, reply });
}

/** Waits for a host that is not answering, so that every page recovers by itself. */
export async function get(route, query, signal) {
  while (true) {
    try {
      return await request(url(route, query), { signal });
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error;
      await hostReturns();
    }
  }
}

export const send = (method, route, body) =>
  request(url(route), { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

export const upload = (file, query) => request(url("imports", { filename: file.name, ...query }), { method: "POST", body: file });
