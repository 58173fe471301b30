// Lists that may be very long, shown a part at a time.

import { keepingFocus, make } from "./dom.js";
import { button } from "./feedback.js";

const PAGE_ROWS = 100;

/** Gives the function that shows `items` in `list`. What has been opened up stays so. */
export function pagedList(list, rowOf, fallbackFocus = list) {
  let limit = PAGE_ROWS;

  return function show(items) {
    const showMore = () => {
      const firstNew = limit;
      limit += PAGE_ROWS;
      show(items);
      list.children[firstNew].querySelector("summary, button, a")?.focus();
    };
    const rows = items.slice(0, limit).map(rowOf);
    if (items.length > limit) {
      const text = `Show more (${(items.length - limit).toLocaleString("en")} left)`;
      rows.push(make("li", { className: "more" }, button(text, showMore, { key: "more" })));
    }
    keepingFocus(list, () => list.replaceChildren(...rows), fallbackFocus);
  };
}
