// The server's messages are the command line's. On the page they must not speak of options.

const REWORDED = [
  [/ To enrol it anyway, .*$/, ""],
  [/ Enrol one person's part, with --range\./, ""],
  [/Enrol part of it, with --range\./, "Use a shorter clip."],
  [/^Nobody is enrolled in .*/, "Nobody is enrolled yet. Enrol a voice first."],
  [/^There is no index at .*/, "Nothing has been indexed yet."],
  [/Run `earmark index[^`]*`( again)?/, "Update the index"],
  [/run `earmark index[^`]*`( again)?/, "update the index"],
  [/; (see )?`earmark [^`]*`[^.]*\./, "."],
  [/ `earmark speakers list` shows who is\./, ""],
  [/this is not audio that FFmpeg can read, or it is damaged \(.*\)\./, "this is not audio, or it is damaged."],
  [/^The server failed.*/, "Something went wrong on the server. The terminal that runs it says what."],
  [/^(query|body|path)\.[\w.]+: Input should/, "That should"],
];

export const plainWords = (message) => REWORDED.reduce((text, [from, to]) => text.replace(from, to), message);
