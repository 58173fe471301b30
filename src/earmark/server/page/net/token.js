// The server's token. It is kept for this tab, and only once the server has accepted it.

import { ask } from "../ui/dialogs.js";
import { field, make } from "../ui/dom.js";
import { exchange } from "./transport.js";

let asking = null;

export const storedToken = () => sessionStorage.getItem("token") ?? "";

/** A header holds bytes, so any other letter is sent as its UTF-8. */
export const authorization = (token = storedToken()) =>
  token ? { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}` } : {};

async function askUntilAccepted() {
  const input = make("input", { type: "password", required: true, maxLength: 1000, autocomplete: "current-password" });
  const token = await ask({
    title: "This server needs its token",
    body: ["Whoever started the server chose it.", field("Token", input)],
    verb: "Continue",
    async submit() {
      const typed = input.value.trim();
      if ((await exchange("GET", "api/about", { headers: authorization(typed) })).status !== 401) return typed;
      input.select();
      throw new Error("That is not this server's token. Check it, and try again.");
    },
  });
  if (token === null) throw new Error("This server does nothing without its token.");
  sessionStorage.setItem("token", token);
}

/** All the requests that are refused meanwhile wait for the same answer. */
export function askForToken() {
  asking ??= askUntilAccepted().finally(() => {
    asking = null;
  });
  return asking;
}
