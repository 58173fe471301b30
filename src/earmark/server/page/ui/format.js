// Numbers and times as people read them.

const twoDigits = (number) => String(number).padStart(2, "0");

/** A place in a recording: 4:05, or 1:04:05. */
export function clock(seconds) {
  const whole = Math.floor(seconds);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  return `${hours ? `${hours}:${twoDigits(minutes)}` : minutes}:${twoDigits(whole % 60)}`;
}

/** A length of time: 2.4 s, 45 s, 12 min, or 3 h 5 min. */
export function duration(seconds) {
  if (seconds < 10) return `${seconds.toFixed(1)} s`;
  if (seconds < 100) return `${Math.round(seconds)} s`;
  const minutes = Math.round(seconds / 60);
  if (minutes < 60) return `${minutes} min`;
  return `${Math.floor(minutes / 60).toLocaleString("en")} h${minutes % 60 ? ` ${minutes % 60} min` : ""}`;
}

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const megabytes = (bytes) => `${Math.ceil(bytes / 2 ** 20).toLocaleString("en")} MB`;

export const listed = (items) => new Intl.ListFormat("en-GB").format(items);

const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

/** A test of whether text holds what was typed in a search box, whatever its case and accents. */
export function searchFor(typed) {
  const wanted = folded(typed.trim());
  return (text) => !wanted || folded(text).includes(wanted);
}

export const byName = new Intl.Collator(undefined, { numeric: true }).compare;
