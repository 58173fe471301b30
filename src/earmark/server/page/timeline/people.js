// The people of a timeline: their turns, their colours, and the headings of their lanes.

import { icon, make, named, quiet } from "../ui/dom.js";
import { button } from "../ui/feedback.js";
import { duration } from "../ui/format.js";

const TINTS = 10;

/** In the order in which they first speak. Those who were among `before` keep their colours. */
export function peopleOf({ timeline, guests, near_misses }, before) {
  const turnsOf = Map.groupBy(timeline.turns, (turn) => turn.speaker);
  const kept = new Map(before.filter(({ speaker }) => turnsOf.has(speaker)).map((each) => [each.speaker, each.number]));
  const taken = new Set(kept.values());

  function freeNumber() {
    let number = 0;
    while (taken.has(number)) number++;
    taken.add(number);
    return number;
  }

  return [...turnsOf].map(([speaker, turns]) => {
    const voice = timeline.voices.find((each) => each.speaker === speaker);
    const number = kept.get(speaker) ?? freeNumber();
    return {
      ...voice,
      turns,
      number,
      tint: `tint-${number % TINTS}`,
      isGuest: guests.includes(speaker),
      isNearMiss: near_misses.includes(speaker),
    };
  });
}

/** `onCorrect(person, guess)` is called for their name, and for the name that they might have. */
export function laneHeading(person, allSeconds, onCorrect) {
  const { speaker, seconds, isGuest, isNearMiss, nearest, number } = person;
  const label = isGuest ? `Name ${speaker}` : `Correct ${speaker}`;
  const name = button("", () => onCorrect(person), { label, key: `person ${number}`, className: "who" });
  name.append(named(speaker), icon("edit"));
  name.title = label;
  const guess =
    isNearMiss &&
    button(`might be ${nearest}`, () => onCorrect(person, nearest), { key: `person ${number}`, className: "link" });
  const talk = quiet(`${duration(seconds)} · ${Math.round((100 * seconds) / allSeconds)}%`);
  return make("div", { className: "lane-heading" }, name, talk, guess);
}
