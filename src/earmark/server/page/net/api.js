// Calling the API.

import { make } from "../ui/dom.js";
import { megabytes } from "../ui/format.js";
import { askForToken, authorization, storedToken } from "./token.js";
import { exchange, UnreachableError } from "./transport.js";
import { plainWords } from "./wording.js";

/** What a reverse proxy answers when Earmark does not. */
const GATEWAY_STATUSES = [502, 504];
/** What the server offers, and its limits. `connect` fills it before any view is shown. */
export const about = {};

export async function connect() {
  Object.assign(about, await call("GET", "about"));
}

export const speakerPath = (name) => `speakers/${encodeURIComponent(name)}`;

const parameters = (query) => new URLSearchParams(Object.entries(query).filter(([, value]) => value !== undefined));

/** A server that refuses an upload half-way only drops the connection, so the size is checked here. */
function formOf(files) {
  const [bytes, most] = [files.reduce((total, file) => total + file.size, 0), about.limits.upload_bytes];
  if (bytes > most) {
    const what = files.length === 1 ? `${files[0].name} is` : "These files come to";
    throw new Error(`${what} ${megabytes(bytes)}, and this server takes up to ${megabytes(most)} at once.`);
  }
  const form = new FormData();
  for (const file of files) form.append("file", file);
  return form;
}

async function refusal({ status, blob, header }) {
  if (GATEWAY_STATUSES.includes(status)) return new UnreachableError();
  const isOurs = header("Content-Type")?.includes("json");
  const problem = isOurs ? JSON.parse(await blob.text()) : {};
  const message = plainWords(problem.error ?? `The server refused this, with status ${status}.`);
  return Object.assign(new Error(message), { status, canForce: problem.can_force });
}

async function answerTo(method, path, options) {
  const { query = {}, json, files, signal, onUpload } = options;
  const token = storedToken();
  const headers = { ...authorization(token), ...(json && { "Content-Type": "application/json" }) };
  const body = files ? formOf(files) : json && JSON.stringify(json);
  const search = String(parameters(query));
  const answer = await exchange(method, `api/${path}${search && `?${search}`}`, { headers, body, signal, onUpload });
  if (answer.status === 401) {
    if (token === storedToken()) await askForToken();
    return answerTo(method, path, options);
  }
  if (answer.status >= 400) throw await refusal(answer);
  return answer;
}

/**
 * Resolves to the JSON of the answer, or else to its Blob.
 *
 * The options are `query`, a body of `json` or `files`, `onUpload`, which is told the share that
 * has been sent, and `signal`. Once that is aborted, the call never resolves.
 */
export async function call(method, path, options = {}) {
  const { status, blob, header } = await answerTo(method, path, options);
  const isJson = status !== 204 && header("Content-Type")?.includes("json");
  const result = isJson ? JSON.parse(await blob.text()) : blob;
  options.signal?.throwIfAborted();
  return result;
}

/** Saves the answer as a file, under the name that the server gives it. */
export async function download(method, path, options) {
  const { blob, header } = await answerTo(method, path, options);
  const name = decodeURIComponent(header("Content-Disposition").split("UTF-8''")[1]);
  const link = make("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export function liveSocket(sampleRate) {
  const address = new URL("api/live", location.href.replace(/^http/, "ws"));
  address.search = parameters({ sample_rate: sampleRate, receipts: true, token: storedToken() || undefined });
  return new WebSocket(address);
}
