// One HTTP exchange, which is given up if the server hangs.

const QUIET_MILLISECONDS = 4000;
const HEALTH_MILLISECONDS = 6000;
let healthCheck = null;

export class UnreachableError extends Error {
  constructor() {
    super("The server is not answering. Check that Earmark is still running, then try again.");
  }
}

/** Requests that are waiting at the same time share one check. */
function isServerAlive() {
  healthCheck ??= fetch("api/health", { signal: AbortSignal.timeout(HEALTH_MILLISECONDS) })
    .then(
      () => true,
      () => false,
    )
    .finally(() => {
      healthCheck = null;
    });
  return healthCheck;
}

/**
 * Resolves to the status, the body as a Blob, and a function that gives a header.
 *
 * Honest work can take minutes, so there is no time limit. Instead, whenever nothing has moved for
 * a while, the server is asked whether it is alive. It is XMLHttpRequest since `fetch` cannot tell
 * how much of an upload has gone.
 */
export function exchange(method, address, { headers = {}, body, signal, onUpload } = {}) {
  const request = new XMLHttpRequest();
  const ended = new AbortController();
  let timer = null;

  return new Promise((resolve, reject) => {
    function noteMovement() {
      clearTimeout(timer);
      const own = setTimeout(async () => {
        const isAlive = await isServerAlive();
        if (own !== timer || ended.signal.aborted) return;
        if (isAlive) noteMovement();
        else reject(new UnreachableError());
      }, QUIET_MILLISECONDS);
      timer = own;
    }

    signal?.throwIfAborted();
    signal?.addEventListener("abort", () => reject(signal.reason), { signal: ended.signal });
    request.open(method, address);
    request.responseType = "blob";
    for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
    request.upload.onprogress = ({ loaded, total }) => {
      noteMovement();
      onUpload?.(loaded / total);
    };
    request.onprogress = noteMovement;
    request.onerror = () => reject(new UnreachableError());
    request.onload = () =>
      resolve({ status: request.status, blob: request.response, header: (name) => request.getResponseHeader(name) });
    noteMovement();
    request.send(body);
  }).finally(() => {
    ended.abort();
    clearTimeout(timer);
    if (request.readyState !== XMLHttpRequest.DONE) request.abort();
  });
}
