// Small helpers for the page. Text only ever goes in as text, never as markup.

export const $ = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export const quiet = (text) => make("span", { className: "quiet" }, text);

export function clock(seconds) {
  const time = new Date(seconds * 1000).toISOString();
  return seconds < 3600 ? time.slice(14, 19) : time.slice(11, 19);
}

export function showProblem(error) {
  Object.assign($("problem"), { textContent: error.message, hidden: false }).scrollIntoView({ block: "nearest" });
}

/** Wraps an event handler so that whatever goes wrong is shown. */
export const guarded = (action) => async (...values) => {
  $("problem").hidden = true;
  try {
    await action(...values);
  } catch (error) {
    showProblem(error);
  }
};

export const button = (text, ariaLabel, action) =>
  make("button", { type: "button", ariaLabel, onclick: guarded(action) }, text);

/** Resolves to the answer, to true if `initial` is left out, or to null on cancel. */
export function ask(question, verb, initial, { type = "text", choices = [], isRisky = false } = {}) {
  const wantsText = initial !== undefined;
  $("ask-question").textContent = question;
  $("ask-yes").textContent = verb;
  Object.assign($("ask-answer"), { value: initial ?? "", hidden: !wantsText, required: wantsText, type });
  $("ask-choices").replaceChildren(...choices.map((value) => make("option", { value })));
  $("ask").returnValue = "";
  $("ask").showModal();
  if (isRisky) $("ask-no").focus();  // So that a second Enter does not agree unread.
  else if (wantsText) $("ask-answer").select();
  return new Promise((resolve) => {
    $("ask").onclose = () => resolve($("ask").returnValue ? !wantsText || $("ask-answer").value : null);
  });
}
