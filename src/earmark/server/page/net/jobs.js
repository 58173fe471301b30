// Watching jobs. The server stops one that nobody asks about, so this goes on in every view.

import { call } from "./api.js";
import { UnreachableError } from "./transport.js";
import { plainWords } from "./wording.js";

const RETRY_MILLISECONDS = 2000;
/** By job id: who is listening, and the promise of its last status. */
const watches = new Map();

export const jobPath = (id) => `jobs/${encodeURIComponent(id)}`;
export const isActive = ({ state }) => state === "waiting" || state === "running";

// The server lists no jobs, so the browser remembers its own. Only their ids are stored.
const storageKey = `jobs at ${location.pathname}`;
const remembered = () => JSON.parse(localStorage.getItem(storageKey) ?? "[]");
const store = (ids) => localStorage.setItem(storageKey, JSON.stringify(ids));
const forget = (id) => store(remembered().filter((each) => each !== id));

export function remember(id) {
  if (!remembered().includes(id)) store([id, ...remembered()]);
}

/** The server holds each answer back for a moment, since timers hardly run in a hidden tab. */
async function poll(id, listeners) {
  let status = { state: "running" };
  for (let wait = 0; isActive(status); wait = 1) {
    try {
      status = await call("GET", jobPath(id), { query: { wait } });
    } catch (error) {
      if (!(error instanceof UnreachableError || error.status === 503)) throw error;
      status = { ...status, isUnreachable: true };
    }
    if (isActive(status)) for (const listener of listeners) listener(status);
    if (status.isUnreachable) await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
  }
  return status;
}

/** Resolves to a job's last status. `signal` ends the calls to `onProgress`, but not the job. */
export async function watch(id, onProgress, signal) {
  if (!watches.has(id)) {
    const listeners = new Set();
    watches.set(id, { listeners, ended: poll(id, listeners).finally(() => watches.delete(id)) });
  }
  const { listeners, ended } = watches.get(id);
  if (onProgress) listeners.add((status) => signal?.aborted || onProgress(status));
  return await ended.finally(() => signal?.throwIfAborted());
}

export const cancelJob = (id) => call("POST", `${jobPath(id)}/cancel`);

/** Gives null for a job that the server no longer has. */
async function unlessGone(id, request) {
  try {
    return await request;
  } catch (error) {
    if (error.status !== 404) throw error;
    forget(id);
    return null;
  }
}

export async function removeJob(id) {
  await unlessGone(id, call("DELETE", jobPath(id)));
  forget(id);
}

/** The statuses of this browser's jobs, the newest first. Any that is under way is watched again. */
export async function ownJobs() {
  const statuses = await Promise.all(remembered().map((id) => unlessGone(id, call("GET", jobPath(id)))));
  const kept = statuses.filter(Boolean);
  // Whoever shows one of them watches it too, and reports what goes wrong.
  for (const { id } of kept.filter(isActive)) watch(id).catch(() => null);
  return kept;
}

/** Why a job ended without finishing. */
export function whyStopped({ state, error }) {
  if (state === "abandoned") return "This was stopped, because the page was closed or lost its connection.";
  return state === "cancelled" ? "This was cancelled." : plainWords(error);
}
