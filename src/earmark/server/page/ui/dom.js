// Making elements. Text only ever goes in as text, never as markup.

export const $ = (id) => document.getElementById(id);

/** A property with a hyphen is set as an attribute. A child that is false or null is left out. */
export function make(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  for (const [key, value] of Object.entries(properties)) {
    if (value === undefined) continue;
    if (key.includes("-")) element.setAttribute(key, value);
    else element[key] = value;
  }
  element.append(...children.filter(Boolean));
  return element;
}

export const quiet = (text) => make("span", { className: "quiet" }, text);

/** A name or a file's name, which may run right to left without turning its neighbours round. */
export const named = (text) => make("bdi", { className: "name" }, text);

/** One of the symbols in index.html. */
export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  use.setAttribute("href", `#icon-${name}`);
  svg.setAttribute("aria-hidden", "true");
  svg.append(use);
  return svg;
}

export const field = (label, control) => make("label", { className: "field" }, make("span", {}, label), control);

export const tickBox = (label, box) => make("label", { className: "tick" }, box, make("span", {}, label));

/** Setting the same text again would make a screen reader repeat it. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Unlike `disabled`, this leaves the control its focus. `attempt` ignores it meanwhile. */
export function setEnabled(control, isEnabled) {
  control.ariaDisabled = isEnabled ? null : "true";
}

/** Focuses the control inside `container` with this `data-key`, and says whether there is one. */
export function focusByKey(container, key) {
  const control = [...container.querySelectorAll("[data-key]")].find(
    (each) => each.dataset.key === key && each.checkVisibility(),
  );
  control?.focus({ preventScroll: true });
  return Boolean(control);
}

/** Redraws a container. Focus inside it goes to the control of the same key, or to `fallback`. */
export function keepingFocus(container, redraw, fallback = container) {
  const focused = container.contains(document.activeElement) ? document.activeElement : null;
  redraw();
  if (!focused) return;
  if (focused.checkVisibility()) focused.focus({ preventScroll: true });
  else if (!focusByKey(container, focused.dataset.key)) fallback.focus({ preventScroll: true });
}
