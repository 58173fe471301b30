// Talking to the server.

import { ask } from "./ui.js";

const token = () => sessionStorage.getItem("token") ?? "";
let asking = null;

export const speakerPath = (name) => `speakers/${encodeURIComponent(name)}`;

export function form(...entries) {
  const body = new FormData();
  for (const entry of entries) body.append(...entry);
  return body;
}

export async function call(method, path, body) {
  const headers = token() ? { Authorization: `Bearer ${token()}` } : {};
  const isJson = body && !(body instanceof FormData);
  if (isJson) headers["Content-Type"] = "application/json";
  const response = await fetch(`api/${path}`, { method, headers, body: isJson ? JSON.stringify(body) : body })
    .catch(() => { throw new Error("The server did not answer. Is earmark serve still running?"); });
  if (response.status === 401) {
    asking ??= ask("This server needs its token.", "Continue", "", { type: "password" }).finally(() => { asking = null; });
    const typed = await asking;
    if (typed) {
      sessionStorage.setItem("token", typed);
      return call(method, path, body);
    }
  }
  if (!response.ok) {
    const problem = await response.json();
    throw Object.assign(new Error(problem.error), { canForce: problem.can_force });
  }
  return response.headers.get("Content-Type")?.includes("json") && response.status !== 204
    ? response.json()
    : response.blob();
}

/** Posts an enrolment. If the voice seems wrong it says why and asks; null means "leave it". */
export async function enrol(path, body, query = {}) {
  const post = (more) => call("POST", `${path}?${new URLSearchParams({ ...query, ...more })}`, body);
  try {
    return await post();
  } catch (error) {
    if (!error.canForce) throw error;
    const reason = error.message.replace(/ To enrol it anyway.*$/, "");
    const question = `${reason} Enrolling the wrong voice lets somebody else be given this name.`;
    return await ask(question, "Enrol anyway", undefined, { isRisky: true }) ? post({ force: true }) : null;
  }
}

export function liveSocket(sampleRate) {
  const address = new URL("api/live", location.href.replace(/^http/, "ws"));
  address.search = new URLSearchParams({ sample_rate: sampleRate, token: token() });
  return new WebSocket(address);
}
