"""Make a corpus of real telephone calls, for the other benchmarks, from the WUW Corpus II.

    python benchmarks/real_calls.py WUW_CORPUS_II OUT

The source is github.com/wake-up-word/wuw-corpus-ii (Veton Kepuska, CC BY-SA 4.0). People rang in
by landline, mobile and speakerphone, gave their name, and said the same five words, alone and in
sentences of their own. It numbers calls, not people, so calls are joined here by that name. No
name, and no recording of one, is written.
"""

import argparse
import json
import re
from collections import Counter
from difflib import get_close_matches
from pathlib import Path

import soundfile

NAME_UTTERANCE = "000"
#: Names were transcribed by ear. Two that are this alike may be one person's.
DOUBTFUL_LIKENESS = 0.65


def spoken_name(transcription):
    words = re.sub(r"\{.*?\}|\[.*?\]|\b(this|my|name|is|uh|um)\b", " ", transcription.lower())
    return " ".join(dict.fromkeys(re.findall("[a-z]{2,}", words)))


def callers(entries):
    """A number for the caller in each call that has a full name. Of like names, one is kept."""
    names = {
        entry["sessionNumber"]: spoken_name(entry["transcription"])
        for entry in entries
        if entry["utteranceNumber"] == NAME_UTTERANCE
    }
    kept = []
    for name, _ in Counter(names.values()).most_common():
        if " " in name and not get_close_matches(name, kept, 1, DOUBTFUL_LIKENESS):
            kept.append(name)
    return {call: kept.index(name) for call, name in names.items() if name in kept}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    entries = json.loads((arguments.source / "data.json").read_bytes())["entries"]
    by_call = callers(entries)
    for entry in entries:
        call, utterance = entry["sessionNumber"], entry["utteranceNumber"]
        path = arguments.source / entry["filePath"]
        if call in by_call and utterance != NAME_UTTERANCE and path.is_file():
            samples, rate = soundfile.read(
                path, samplerate=8000, channels=1, format="RAW", subtype="ULAW"
            )
            folder = arguments.out / f"caller-{by_call[call]:03}" / call
            folder.mkdir(parents=True, exist_ok=True)
            soundfile.write(folder / f"{utterance}.wav", samples, rate, "ULAW")
    print(f"{len(by_call)} calls by {len(set(by_call.values()))} people.")


if __name__ == "__main__":
    main()
