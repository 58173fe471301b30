"""The page in a real browser. EARMARK_SCREENSHOTS names a folder for pictures of each view."""

import asyncio
import os
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from support import ROOT, samples, write_wav

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
AXE = ROOT / "node_modules" / "axe-core" / "axe.min.js"
LAPTOP, PHONE = {"width": 1100, "height": 760}, {"width": 360, "height": 640}
_NOTE_MICROPHONES = """
    window.microphones = [];
    const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    navigator.mediaDevices.getUserMedia = async (wanted) => {
        const stream = await open(wanted);
        microphones.push(...stream.getTracks());
        await window.permission;
        return stream;
    };
"""
expect.set_options(timeout=30_000)


class Gate:
    """Stands before the app. While `holds` says so of a path, nothing sent there is answered."""

    def __init__(self):
        self.open()

    def open(self):
        self.holds = lambda path: False

    def __call__(self, app):
        async def gated(scope, receive, send):
            async def send_when_open(message):
                while "path" in scope and self.holds(scope["path"]):
                    await asyncio.sleep(0.05)
                await send(message)

            await app(scope, receive, send_when_open)

        return gated


class User:
    """Somebody at the page. Whatever it does not define is Playwright's."""

    def __init__(self, page, address, gate):
        self.page, self.address, self.gate = page, address, gate

    def __getattr__(self, name):
        return getattr(self.page, name)

    def button(self, name):
        """In the topmost dialog, if there is one."""
        return self.get_by_role("button", name=name, exact=True).last

    def press(self, name):
        self.button(name).click()

    def view(self, name):
        self.get_by_role("navigation").get_by_role("link", name=name).click()

    def choose(self, place, *files):
        # Playwright would fill a picker that nobody can see yet, before the page has connected.
        expect(self.locator("[data-view]:visible")).to_have_count(1)
        self.locator(f"{place} input[type=file]").set_input_files(files)

    def answer(self, text):
        self.dialog.locator("input:not([type=checkbox])").fill(text)
        self.keyboard.press("Enter")

    @property
    def dialog(self):
        return self.locator("dialog").last

    @property
    def problem(self):
        return self.locator(".problem:visible").last

    def until(self, condition):
        """Playwright's own wait needs `eval`, which the page's policy forbids."""
        for _ in range(600):
            if self.evaluate(condition):
                return
            self.wait_for_timeout(50)
        pytest.fail(f"never true: {condition}")

    def has_released_the_microphone(self):
        self.until("microphones.length && microphones.every(m => m.readyState === 'ended')")

    def hears_sound(self):
        self.until("!sound.paused && sound.currentTime > 0.1")

    def inspect(self, name):
        """On a laptop in light and a phone in dark: nothing too wide, and no serious fault."""
        if not AXE.exists() and not os.environ.get("CI"):
            warnings.warn("The page's looks go unchecked until you run `npm ci`.", stacklevel=1)
            return
        if not self.evaluate("'axe' in window"):
            self.evaluate(AXE.read_text("utf-8"))
        for size, scheme in ((PHONE, "dark"), (LAPTOP, "light")):
            self.set_viewport_size(size)
            self.emulate_media(color_scheme=scheme)
            self.until("document.documentElement.scrollWidth <= innerWidth")
            if folder := os.environ.get("EARMARK_SCREENSHOTS"):
                self.screenshot(path=Path(folder, f"{name}-{scheme}.png"))
            found = self.evaluate("axe.run({resultTypes: ['violations']}).then(r => r.violations)")
            serious = [each for each in found if each["impact"] in ("serious", "critical")]
            faults = [(each["id"], each["nodes"][0]["html"]) for each in serious]
            assert faults == [], (name, scheme)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Not for the session: while Playwright runs, no other test could start an event loop."""
    if not CHROMIUM and not os.environ.get("CI"):
        pytest.skip("needs Chromium on PATH")
    speech = np.concatenate([samples("june-1"), samples("june-2")])
    microphone = write_wav(tmp_path_factory.mktemp("microphone") / "june.wav", speech)
    flags = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={microphone}",
        "--disable-gpu",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture
def visit(browser, host):
    """Open a view of a new server. No script may fail, and no request may go elsewhere."""
    users, faults = [], []

    def visit(gallery, view="", is_phone=False, **settings):
        address = host(gallery, gate := Gate(), **settings)
        page = browser.new_page(
            viewport=PHONE if is_phone else LAPTOP, has_touch=is_phone, reduced_motion="reduce"
        )
        page.add_init_script(_NOTE_MICROPHONES)
        page.on("pageerror", faults.append)
        page.on("request", lambda request: address in request.url or faults.append(request.url))
        page.on("console", lambda note: "Security Policy" in note.text and faults.append(note.text))
        page.goto(f"{address}#{view}")
        users.append(User(page, address, gate))
        return users[-1]

    yield visit
    for user in users:
        user.gate.open()
        user.context.close()
    assert faults == []
