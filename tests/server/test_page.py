"""The page in a real browser. EARMARK_SCREENSHOTS names a folder for pictures of each view."""

import os
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from support import RATE, clip, meeting, samples, write_wav

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("CI"), reason="needs Chromium on PATH"
)
expect.set_options(timeout=30_000)


@contextmanager
def browser_at(address, tmp_path, width=900):
    microphone = write_wav(
        tmp_path / "microphone.wav", np.concatenate([samples("june-1"), samples("june-2")])
    )
    flags = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={microphone}",
    ]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=flags).new_page(
            viewport={"width": width, "height": 560}
        )
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request",
            lambda request: (
                address.partition("#")[0] in request.url
                or request.url.startswith("data:")
                or faults.append(request.url)
            ),
        )
        page.goto(address)
        yield page
        assert faults == []


def look(page, name):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    if folder := os.environ.get("EARMARK_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"))


def view(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_enrol_identify_live_and_timeline(serve, tmp_path):
    with browser_at(serve(tmp_path / "new.db"), tmp_path) as page:
        expect(page.get_by_text("Nobody is enrolled yet")).to_be_visible()
        page.get_by_label("Name", exact=True).fill("June")
        press(page, "Record")
        expect(page.locator("#enrol-needed")).to_contain_text(
            re.compile(r"^[1-4] s of speech still needed")
        )
        look(page, "enrol")
        press(page, "Stop")
        press(page, "Enrol")
        expect(page.locator("#enrol-status")).to_contain_text("Enrolled June")
        page.get_by_label("Name", exact=True).fill("Carlo")
        page.locator("#enrol-drop input").set_input_files(clip("carlo-1"))
        press(page, "Enrol")
        expect(page.locator("#enrol-status")).to_contain_text("Enrolled Carlo")

        view(page, "Identify")
        page.locator("#identify-drop input").set_input_files(clip("carlo-telephone"))
        expect(page.locator("#identify-verdict")).to_have_text("Carlo")
        expect(page.locator("#identify-candidates li")).to_contain_text(["Carlo", "June"])
        look(page, "identify")

        view(page, "Live")
        press(page, "Start listening")
        expect(page.locator("#live-now")).to_have_text("June")
        look(page, "live")

        view(page, "Timeline")
        turns = [
            ("june-2", 0, 5),
            ("ivrvoice-2", 0, 7),
            ("carlo-2", 0, 4),
            ("june-3", 0, 3),
            ("carlo-3", 0, 5),
            ("ivrvoice-3", 0, 3),
            ("june-2", 5, 9),
        ]
        page.locator("#timeline-drop input").set_input_files(
            write_wav(tmp_path / "meeting.wav", meeting(*turns)[0].samples)
        )
        expect(page.locator("#timeline-lanes h3")).to_have_text(["June", "guest-1", "Carlo"])
        page.get_by_role("button", name="Play Carlo").first.click()
        expect(page.locator("#timeline-player")).to_have_js_property("paused", False)
        assert page.evaluate("document.querySelector('audio').currentTime") > 11
        look(page, "timeline")
        press(page, "Name this guest: guest-1")
        page.keyboard.type("Irina\n")
        expect(page.locator("#timeline-lanes h3")).to_have_text(["June", "Irina", "Carlo"])

        view(page, "Speakers")
        expect(page.locator("#speaker-list h3")).to_have_text(["Carlo", "Irina", "June"])
        look(page, "speakers")
        page.goto(page.url.partition("#")[0] + "docs")
        expect(page.get_by_text("POST /api/identify")).to_be_visible()
        look(page, "docs")


def test_managing_speakers_by_keyboard_on_a_phone_with_a_token(serve, gallery, tmp_path):
    name = "<img src=x onerror=alert(1)>"
    with browser_at(serve(gallery.path, EARMARK_TOKEN="secret"), tmp_path, width=360) as page:
        expect(page.get_by_text("needs its token")).to_be_visible()
        page.keyboard.type("secret\n")
        for role, label in (
            ("link", "Speakers"),
            ("button", "Play june-1.opus"),
            ("button", "Rename june"),
        ):
            page.get_by_role(role, name=label).press("Enter")
        page.locator("#ask-answer").fill(name)
        page.keyboard.press("Enter")
        expect(page.locator("#speaker-list h3")).to_have_text([name, "allison", "carlo"])
        look(page, "phone")
        page.get_by_role("button", name="Remove carlo").press("Enter")
        page.keyboard.press("Enter")
        expect(page.locator("#speaker-list h3")).to_have_text([name, "allison"])
        view(page, "Identify")
        page.locator("#identify-drop input").set_input_files(Path(__file__))
        expect(page.get_by_role("alert")).to_contain_text("not audio")


def test_reviewing_kept_utterances(serve, gallery, tmp_path):
    stream = gallery.turns(RATE, pause_seconds=0, keep=9)

    def say(*part):
        stream.feed(samples(*part))
        stream.end()

    for part in (("june-2", 0, 3), ("ivrvoice-2", 0, 1.6), ("ivrvoice-2", 2, 3.8)):
        say(*part)
    with browser_at(serve(gallery.path) + "#review", tmp_path, width=420) as page:
        rows, status = page.locator("#review-list li"), page.locator("#review-status")
        expect(rows).to_contain_text(["Sounds like june", "Not recognised", "Not recognised"])
        press(page, "Play utterance 1")
        expect(page.get_by_role("button", name="Play utterance 1")).to_have_text("Stop")
        look(page, "review")
        press(page, "Add utterance 1")
        expect(page.locator("#ask-answer")).to_have_value("june")
        page.keyboard.press("Enter")
        expect(status).to_contain_text("Added 1 utterance to june")

        press(page, "Add utterance 2")
        page.locator("#ask-answer").fill("<b>Irina")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("enrolling needs 2 s")
        for number in (2, 3):
            page.get_by_label(f"Select utterance {number}").check()
        say("carlo-2", 0, 3)
        expect(rows).to_have_count(3)  # It arrives by itself, and the ticks stay.
        press(page, "Add selected…")
        page.locator("#ask-answer").fill("<b>Irina")
        page.keyboard.press("Enter")
        expect(status).to_contain_text("Added 2 utterances to <b>Irina")
        say("june-2", 0, 3)  # The very audio that was added to june.
        for answer in ("Cancel", "Enrol anyway"):
            press(page, "Add utterance 5")
            page.locator("#ask-answer").fill("allison")
            page.keyboard.press("Enter")
            expect(page.locator("#ask-question")).to_contain_text("the wrong voice")
            expect(page.locator("#ask-question")).not_to_contain_text("force")
            look(page, "wrong-voice")
            press(page, answer)
        expect(status).to_contain_text("Added 1 utterance to allison")
        press(page, "Discard utterance 4")
        expect(page.get_by_text("No utterance is waiting")).to_be_visible()
    clips = {speaker.name: len(speaker.clips) for speaker in gallery.speakers()}
    assert clips == {"<b>Irina": 2, "allison": 2, "carlo": 1, "june": 2}
