"""How smoothly the page scrolls four hours, and what abandoned uploads cost a short request.

    python benchmarks/page.py [--frames 300]

It needs Chromium and Playwright. The four-hour timeline is made up, so that only the page is timed.
"""

import argparse
import shutil
import socket
import statistics
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import httpx
import numpy as np
from playwright.sync_api import sync_playwright

from earmark import Audio, Gallery
from earmark.assets import ASSETS
from earmark.audio.decode import read_audio
from earmark.audio.wav import wav_bytes
from earmark.results import Timeline, Turn
from earmark.server.app import create_app
from earmark.server.limits import Limits
from earmark.server.playback import PEAKS_PER_SECOND, Sound
from earmark.server.running import http_server
from earmark.timeline.corrections import with_voices

CLIP = ASSETS / "examples" / "june-3.opus"
SECONDS, TURN_SECONDS, PEOPLE = 4 * 3600, 3, 8
#: Scrolls an element by so many pixels at each frame, and gives the frames' lengths in ms.
_SCROLL = """async (element, [x, y, frames]) => {
    const times = [];
    for (let frame = 0; frame <= frames; frame++) {
        times.push(await new Promise(requestAnimationFrame));
        element.scrollBy(x, y);
    }
    return times.slice(1).map((time, frame) => time - times[frame]);
}"""


@contextmanager
def served(gallery):
    server = http_server(create_app(gallery), Limits())
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


def scrolling(gallery, address, frames):
    starts = enumerate(range(0, SECONDS, TURN_SECONDS))
    turns = tuple(Turn(at, at + 2.5, f"guest-{n % PEOPLE + 1}") for n, at in starts)
    timeline = with_voices(Timeline("day.wav", SECONDS, turns))
    peaks = np.random.default_rng(0).bytes(SECONDS * PEAKS_PER_SECOND)
    with (
        patch.object(gallery, "name_voices", return_value=timeline),
        patch.object(Sound, "decode", lambda sound, *_: setattr(sound, "peaks", peaks)),
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 1000})
        page.goto(f"{address}#timeline")
        page.get_by_role("button", name="Choose a recording").wait_for()
        page.locator("#timeline-drop input").set_input_files(CLIP)

        def measure(what, selector, x, y):
            lengths = page.locator(selector).evaluate(_SCROLL, [x, y, frames])
            rate, slow = 1000 / statistics.mean(lengths), np.percentile(lengths, 99)
            print(f"Scrolling {what}: {rate:.0f} frames a second; 99% take {slow:.0f} ms or less")

        for zooms, what in ((2, "an hour in view"), (6, "a minute in view")):
            for _ in range(zooms):
                page.get_by_role("button", name="Zoom in").click()
            measure(f"the chart, {what}", ".chart", 10, 0)
        measure(f"the list of {len(turns):,} turns", ".turns", 0, 60)


def abandoning(address, minutes):
    speech = read_audio(CLIP)
    repeats = round(60 * minutes / speech.seconds)
    meeting = wav_bytes(Audio(np.tile(speech.samples, repeats), speech.sample_rate))
    with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:

        def identify_ms():
            start = time.perf_counter()
            client.post("api/identify", content=CLIP.read_bytes()).raise_for_status()
            return 1000 * (time.perf_counter() - start)

        before = statistics.median(identify_ms() for _ in range(21))
        head = f"POST /api/timeline HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(meeting)}"
        for _ in range(6):
            with socket.create_connection(("127.0.0.1", client.base_url.port)) as connection:
                connection.sendall(f"{head}\r\n\r\n".encode() + meeting)
                time.sleep(0.3)
        time.sleep(1)
        after = statistics.median(identify_ms() for _ in range(21))
    print(f"Identify: {before:.0f} ms idle; {after:.0f} ms 1 s after six abandoned timelines")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=300)
    parser.add_argument("--minutes", type=float, default=30, help="Of each abandoned upload.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        gallery = Gallery(Path(folder, "voices.db"), "builtin")
        gallery.enroll("june", ASSETS / "examples" / "june-1.opus")
        gallery.timeline(CLIP)
        with served(gallery) as address:
            abandoning(address, options.minutes)
            scrolling(gallery, address, options.frames)


if __name__ == "__main__":
    main()
