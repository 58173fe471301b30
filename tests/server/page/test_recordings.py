"""Timelines and the archive."""

import io
import re
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect
from support import ROOT, clip, encode, samples, write_sphere

from earmark.archive.archive import Archive
from earmark.audio.decode import read_audio
from earmark.results import Timeline, Turn, Voice
from earmark.server.playback import Sound
from earmark.timeline.excerpts import excerpt_of

SRT = "1\n00:00:06,000 --> 00:00:09,000\nPrivet <img src=x>\n\n"
SRT += "2\n00:00:13,000 --> 00:00:16,000\nCiao\n"
CODECS = {
    "aiff": "pcm_s16be",
    "ac3": "ac3",
    "alac.m4a": "alac",
    "m4a": "aac",
    "mp3": "libmp3lame",
    "flac": "flac",
    "au": "pcm_mulaw",
}


def lanes(user):
    return user.locator(".lane-heading .name")


def turns(user):
    return user.locator(".turns .name")


def downloaded(user, button):
    with user.expect_download() as download:
        user.press(button)
    return download.value.suggested_filename, download.value.path().read_text("utf-8")


def test_a_meeting_is_played_corrected_reloaded_and_downloaded(visit, gallery, talk, tmp_path):
    user = visit(gallery, "timeline")
    user.choose("#timeline-drop", talk)
    expect(lanes(user)).to_have_text(["june", "guest-1", "carlo"])
    expect(user.locator(".sound")).to_contain_text("3 speakers")

    found = gallery.timeline(talk)
    carlo = next(turn for turn in found.turns if turn.speaker == "carlo")
    user.get_by_label("Speed").select_option("2")
    track = user.locator(".track").last
    track.click(position={"x": track.bounding_box()["width"] * 15 / 22, "y": 9})
    user.hears_sound()
    expect(user.locator(".turns [aria-current]")).to_contain_text("carlo")
    expect(user.button("Play")).to_be_visible()  # It stops by itself, at the end of the turn.
    assert user.evaluate("sound.currentTime") == pytest.approx(carlo.end - carlo.start, abs=0.01)

    user.press("Name guest-1")
    user.press("Play their longest turn")
    user.hears_sound()
    user.inspect("naming")
    gallery.enroll("twin", excerpt_of(talk, found, "guest-1"))
    user.answer("Allison")
    user.press("Yes, this is allison")
    expect(user.dialog).to_contain_text("enrolled as twin")
    gallery.remove("twin")
    user.press("Cancel")
    expect(user.dialog).to_contain_text("Who is guest-1?")
    user.answer("Irina")
    expect(lanes(user)).to_have_text(["june", "Irina", "carlo"])
    assert gallery.identify(clip("ivrvoice-1")).speaker == "Irina"
    user.locator(".turns .who").last.click()
    user.press("carlo")
    expect(turns(user)).to_have_text(["june", "Irina", "carlo", "carlo"])
    user.press("Correct june")
    user.press("Irina")
    expect(lanes(user)).to_have_text(["Irina", "carlo"])

    user.reload()
    user.press("Undo")
    expect(turns(user)).to_have_text(["june", "Irina", "carlo", "carlo"])
    (transcript := tmp_path / "talk.srt").write_text(SRT)
    user.choose("#job-tools", transcript)
    expect(user.locator(".turns p")).to_have_text(["", "Privet <img src=x>", "Ciao", ""])
    user.inspect("timeline")
    user.get_by_label("Search the turns").fill("privet")
    expect(turns(user)).to_have_text(["Irina"])
    user.press("Download")
    name, text = downloaded(user, "Download the timeline as RTTM")
    assert name == "talk-speakers.rttm"
    assert [line.split()[7] for line in text.splitlines()] == ["june", "Irina", "carlo", "carlo"]
    assert "Irina: Privet" in downloaded(user, "Download the transcript as SRT")[1]
    user.press("Done")

    user.press("Number of speakers")
    user.answer("1")
    expect(lanes(user)).to_have_count(1)
    user.get_by_role("link", name="All recordings").click()
    user.press("Close talk.wav")
    user.press("Close and erase")
    expect(user.locator("#recent-list li")).to_have_count(0)
    user.go_back()
    expect(user.problem).to_contain_text("no longer on the server")


def test_a_timeline_works_by_keyboard_alone_on_a_phone(visit, gallery, talk):
    user = visit(gallery, "timeline", is_phone=True)

    user.on("filechooser", lambda chooser: chooser.set_files(talk))

    def tab_to(control):
        for _ in range(40):
            user.keyboard.press("Tab")
            if control.evaluate("control => control === document.activeElement"):
                return
        pytest.fail(f"Tab never reaches {control}")

    tab_to(user.button("Choose a recording"))
    user.keyboard.press("Enter")
    expect(lanes(user)).to_have_count(3)
    tab_to(slider := user.get_by_role("slider"))
    user.keyboard.press("ArrowRight")
    expect(slider).to_have_attribute("aria-valuetext", "0:05 of 0:22")
    user.keyboard.type("++")
    assert user.locator(".chart").evaluate("chart => chart.scrollWidth / chart.clientWidth") > 3.9
    user.keyboard.press("Space")
    user.hears_sound()
    user.keyboard.press("Space")
    user.until("sound.paused")
    tab_to(user.button("Name guest-1"))
    user.keyboard.press("Enter")
    user.keyboard.type("Irina\n")
    expect(user.button("Correct Irina")).to_be_focused()
    user.keyboard.press("Control+z")
    expect(user.button("Name guest-1")).to_be_focused()
    assert "Irina" not in gallery.enrolled().names
    tab_to(user.locator(".turns .who").first)
    user.keyboard.press("ArrowDown")
    user.keyboard.press("Enter")
    tab_to(user.dialog.get_by_role("button", name="carlo"))
    user.keyboard.press("Enter")
    expect(turns(user)).to_have_text(["june", "carlo", "carlo", "june"])
    expect(user.locator(".turns .who").nth(1)).to_be_focused()


def test_a_job_survives_a_reload_and_gives_way_to_a_newer(visit, gallery, talk, endless_analysis):
    user = visit(gallery, "timeline")
    endless = {"name": "endless.opus", "mimeType": "", "buffer": clip("june-3").read_bytes()}
    progress = user.locator("#job-progress")
    user.choose("#timeline-drop", endless)
    expect(progress).to_contain_text("Listening to endless.opus 25%")
    user.reload()
    expect(progress).to_contain_text("25%")
    user.inspect("progress")
    user.press("Cancel")
    expect(user.problem).to_contain_text("This was cancelled")
    endless_analysis.stopped.clear()
    user.press("Try again")
    expect(progress).to_contain_text("25%")
    user.context.set_offline(True)
    expect(progress).to_contain_text("not answering")
    user.context.set_offline(False)
    user.choose("#timeline-drop", talk)
    expect(lanes(user)).to_have_count(3)
    expect(user.locator("#job-title")).to_have_text("talk.wav")
    assert endless_analysis.stopped.wait(30)


def test_every_format_is_played(visit, gallery, tmp_path):
    speech = samples("june-3", 0, 2, 48000)
    files = [encode(tmp_path / f"a.{kind}", speech, codec, 48000) for kind, codec in CODECS.items()]
    files += [write_sphere(tmp_path / "a.sph", samples("june-3", 0, 2))]
    # Two seconds of june-3, from encoders that `encode` cannot drive.
    files += [ROOT / "tests" / "data" / f"june.{kind}" for kind in ("gsm", "wma")]
    user = visit(gallery, "timeline")
    for file in files:
        user.choose("#timeline-drop", file)
        expect(user.locator("#job-title")).to_have_text(file.name)
        with user.expect_response("**/audio?*") as response:
            user.press("Play")
        user.hears_sound()
        played = read_audio(io.BytesIO(user.request.get(response.value.url).body())).samples
        np.testing.assert_allclose(played[:24000], read_audio(file).samples[:24000], atol=1e-4)
        assert played.std() > 0.01
        user.get_by_role("link", name="All recordings").click()


def test_four_hours_are_drawn_only_where_they_show(visit, gallery, monkeypatch):
    names = ["june", "carlo", "allison", *(f"guest-{n}" for n in range(1, 6))]
    spoken = tuple(Turn(3 * n, 3 * n + 2.5, names[n % 8], n % 8 < 3) for n in range(4800))
    voices = [Voice(name, not name.startswith("guest"), 1500, "june", 0.2, 2.7) for name in names]
    voices[3] = replace(voices[3], nearest="Ada", score=2.4)
    four_hours = Timeline("day.wav", 14400, spoken, tuple(voices))
    monkeypatch.setattr(gallery, "name_voices", lambda *given, **options: four_hours)
    peaks = np.random.default_rng(0).bytes(14400 * 50)
    monkeypatch.setattr(Sound, "decode", lambda sound, *given: setattr(sound, "peaks", peaks))
    user = visit(gallery, "timeline")
    user.choose("#timeline-drop", clip("june-3"))
    expect(user.get_by_text("might be")).to_have_text("might be Ada")
    expect(user.get_by_text("4,800 turns")).to_be_visible()
    slider = user.get_by_role("slider")
    for key in (*"++++++++++", "End"):
        slider.press(key)
    expect(current := user.locator(".turns [aria-current]")).to_contain_text("3:59:57")
    user.locator(".turns").scroll_into_view_if_needed()
    expect(current).to_be_in_viewport()
    assert user.locator(".chart").evaluate("chart => chart.scrollLeft") > 500_000
    assert user.locator(".turns li").count() < 300
    assert user.locator(".track canvas").first.evaluate("canvas => canvas.width") < 2200
    user.get_by_label("Show the turns of").select_option("carlo")
    expect(user.get_by_text("600 of 4,800 turns")).to_be_visible()


def test_an_archive_is_indexed_heard_named_and_searched(visit, gallery, shows, tmp_path):
    user = visit(gallery, "archive", archive=Archive(tmp_path / "a.db", gallery), folders=[shows])
    user.press("Update the index")
    expect(voices := user.locator("#voice-list li")).to_contain_text(["2 files"])
    user.get_by_text("1 file that could not be read").click()
    expect(user.locator("#archive-failed li")).to_contain_text("broken.wav")
    user.get_by_role("button", name="Play a sample").click()
    user.hears_sound()
    user.inspect("archive")
    user.get_by_role("button", name=re.compile("^Name voice")).click()
    user.answer("Irina")
    voices.get_by_role("link", name="Irina").click()
    expect(files := user.locator("#found-list summary .name")).to_have_text(["one.wav", "two.wav"])
    files.last.click()
    user.get_by_role("button", name=re.compile("^Play .* of two.wav")).first.click()
    user.hears_sound()
    user.inspect("found")
    assert downloaded(user, "Download the turns as CSV")[1].count(",Irina,") >= 2

    user.get_by_role("link", name="All voices").click()
    user.choose("#archive-drop", clip("june-3"))
    expect(files).to_have_text(["one.wav"])
    user.reload()  # The clip is gone, but the address is still its search's.
    expect(voices).to_contain_text(["Irina"])
    user.choose("#archive-drop", clip("june-3"))
    expect(files).to_have_text(["one.wav"])
    files.click()
    user.press("Open its timeline")
    expect(lanes(user)).to_have_text(["Irina", "june"])
