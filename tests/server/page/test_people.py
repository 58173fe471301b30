"""Enrolling, identifying and managing speakers."""

import re
import shutil
from pathlib import Path

from playwright.sync_api import expect
from support import RATE, clip, samples

from earmark import Gallery
from earmark.results import Clip, Event, Speaker

MARKUP = "<img src=x onerror=alert(1)>"


def clip_counts(gallery):
    return {speaker.name: len(speaker.clips) for speaker in gallery.speakers()}


def test_recordings_are_told_apart_and_outlive_a_dead_server(visit, tmp_path):
    user = visit(gallery := Gallery(tmp_path / "new.db", "builtin"))
    rows = user.locator("#enrol-clips li")
    expect(user.locator("[data-view=enrol] .hint")).to_be_visible()
    user.get_by_label("Name", exact=True).fill("June")
    user.press("Record")
    expect(user.locator(".advice")).to_contain_text(re.compile(r"^[1-7] more seconds? of speech"))
    user.press("Stop")
    expect(rows).to_contain_text(["s of speech"])

    user.context.set_offline(True)
    user.press("Record")
    expect(user.locator("#enrol-clips .level")).to_have_text(re.compile("0:0[3-9]"))
    user.evaluate("microphones.at(-1).stop()")
    expect(user.get_by_text("The microphone was lost")).to_be_visible()
    expect(rows.last).to_contain_text("The server is not answering")
    assert len(set(rows.locator(".name").all_inner_texts())) == 2
    user.has_released_the_microphone()
    user.context.set_offline(False)
    user.inspect("enrol")
    user.press("Enrol")
    expect(user.locator("#enrol-status")).to_contain_text("Enrolled June")
    assert clip_counts(gallery) == {"June": 2}


def test_a_twin_clip_counts_once_and_one_added_during_the_upload_stays(visit, gallery, tmp_path):
    user = visit(gallery)
    rows, twin = (
        user.locator("#enrol-clips li"),
        shutil.copy(clip("ivrvoice-1"), tmp_path / "b.ogg"),
    )
    user.get_by_label("Name", exact=True).fill("Irina")
    user.choose("#enrol-clips", clip("ivrvoice-1"), twin)
    expect(user.locator("#notice")).to_contain_text("It counts once")
    user.gate.holds = lambda path: path.endswith("/Irina")
    user.press("Enrol")
    expect(rows).to_contain_text(["Sending…"])
    expect(user.button("Enrol")).to_have_attribute("aria-busy", "true")
    user.choose("#enrol-clips", clip("june-1"))
    expect(rows).to_have_count(2)
    user.gate.open()
    expect(user.locator("#enrol-status")).to_contain_text("Enrolled Irina")
    expect(rows.locator(".name")).to_have_text(["june-1.opus"])

    # That clip, under a name that is somebody else's but for its case.
    user.get_by_label("Name", exact=True).fill("CARLO")
    user.press("Enrol")
    expect(user.dialog).to_contain_text("carlo is already enrolled")
    user.press("Yes, this is carlo")
    expect(user.dialog).to_contain_text("enrolled as june")
    expect(user.dialog).not_to_contain_text("force")
    user.inspect("wrong-voice")
    user.press("Cancel")
    expect(rows).to_have_count(1)
    assert clip_counts(gallery) == {"Irina": 1, "allison": 1, "carlo": 1, "june": 1}


def test_the_newest_clip_is_identified_and_a_hanging_server_is_noticed(visit, gallery):
    user = visit(gallery, "identify")
    verdict = user.locator("#identify-verdict")
    held = []
    user.route("**/api/identify", lambda route: held.append(route), times=1)
    user.choose("#identify-drop", clip("carlo-2"))
    while not held:
        user.wait_for_timeout(50)
    user.choose("#identify-drop", clip("june-3"))
    expect(verdict).to_have_text("june")
    held[0].continue_()
    user.press("Play june-3.opus")
    user.hears_sound()
    user.inspect("identify")
    expect(verdict).to_have_text("june")

    user.gate.holds = lambda path: True
    user.choose("#identify-drop", clip("ivrvoice-3"))
    expect(user.problem).to_contain_text("The server is not answering")
    user.gate.open()
    user.press("Try again")
    expect(verdict).to_have_text("Not one of the enrolled voices")
    user.choose("#identify-drop", Path(__file__))
    expect(user.problem).to_have_text("test_people.py: this is not audio, or it is damaged.")


def test_a_wrong_token_gets_a_message_and_another_try(visit, gallery):
    user = visit(gallery, "speakers", token="сезам 開け")
    for wrong in ("guess", "пароль"):
        with user.expect_response("**/api/about"):
            user.answer(wrong)
        expect(user.dialog).to_contain_text("not this server's token")
        expect(user.get_by_label("Token", exact=True)).to_be_focused()
    user.keyboard.press("Escape")
    user.press("Try again")
    user.answer("сезам 開け")
    expect(user.locator("#speaker-list .name")).to_have_count(3)
    user.reload()
    user.view("Live")
    user.press("Start listening")
    expect(user.locator("#live-state")).to_have_text("Listening")


def test_nobody_is_erased_by_a_held_key_or_a_double_tap(visit, gallery):
    user = visit(gallery, "speakers", is_phone=True)
    user.locator("summary", has_text="carlo").press("Enter")
    user.button("Erase carlo").focus()
    for _ in range(12):
        user.keyboard.down("Enter")
        user.wait_for_timeout(100)
    user.keyboard.up("Enter")
    expect(user.dialog).to_contain_text("Erase carlo?")
    box = user.button("Erase carlo").bounding_box()
    for _ in range(2):
        user.touchscreen.tap(box["x"] + 9, box["y"] + 9)
    user.keyboard.press("Escape")
    expect(user.locator("dialog")).to_have_count(0)
    assert "carlo" in clip_counts(gallery)

    user.button("Erase carlo").press("Enter")
    expect(tick := user.get_by_label("cannot be undone")).to_be_enabled()
    tick.press("Space")
    user.button("Erase carlo").press("Enter")
    expect(user.locator("#speaker-list summary .name")).to_have_text(["allison", "june"])
    expect(user.locator("summary", has_text="june")).to_be_focused()


def test_renaming_adding_and_merging(visit, gallery):
    user = visit(gallery, "speakers")
    names = user.locator("#speaker-list summary .name")
    names.get_by_text("june").click()
    user.press("Play june-1.opus")
    user.hears_sound()
    user.press("Add clips to june")
    user.choose("#speaker-list", clip("june-2"))
    user.press("Add to june")
    expect(user.locator("summary", has_text="june")).to_contain_text("2 clips")
    user.inspect("speakers")
    user.press("Rename june")
    user.answer("Allison")
    expect(user.dialog).to_contain_text("allison is already enrolled")
    user.keyboard.press("Escape")
    expect(user.dialog).to_contain_text("Rename june")
    user.answer(MARKUP)
    expect(names).to_have_text([MARKUP, "allison", "carlo"])
    user.press(f"Merge {MARKUP}")
    user.get_by_label("Name to keep").select_option("carlo")
    user.press("Continue")
    user.get_by_label("cannot be undone").check()
    user.press("Merge into carlo")
    expect(names).to_have_text(["allison", "carlo"])
    assert clip_counts(gallery) == {"allison": 1, "carlo": 3}


def test_sixty_speakers_fit_a_few_screens_and_errors_stand_by_their_control(
    visit, gallery, monkeypatch
):
    sixty = [Speaker(f"José {n}", 70 - n, (Clip(100 + n, "a.wav", 70 - n),)) for n in range(60)]
    monkeypatch.setattr(gallery, "speakers", lambda: sixty)
    user = visit(gallery, "speakers")
    names = user.locator("#speaker-list summary .name")
    expect(names).to_have_count(60)
    assert user.evaluate("document.documentElement.scrollHeight / innerHeight") < 4.5
    names.last.click()
    monkeypatch.setattr(gallery, "owner_of", None)
    user.button("Play a.wav").press("Enter")
    expect(user.problem).to_contain_text("Something went wrong on the server")
    expect(user.problem).to_be_in_viewport()
    expect(user.button("Play a.wav")).to_be_focused()
    user.get_by_label("Search the speakers").fill("jose 5")
    user.get_by_label("Order").select_option("least")
    expect(names).to_have_text([f"José {n}" for n in (*range(59, 49, -1), 5)])
    user.goto(f"{user.address}docs")
    expect(user.get_by_text("POST /api/jobs/timeline")).to_be_visible()


def test_reviewing_kept_utterances(visit, gallery):
    stream = gallery.turns(RATE, pause_seconds=0, keep=9)

    def say(*part):
        stream.feed(samples(*part))
        stream.end()

    for part in (("june-2", 0, 3), ("ivrvoice-2", 0, 1.6), ("ivrvoice-2", 2, 3.8)):
        say(*part)
    user = visit(gallery, "speakers")
    user.get_by_role("link", name="Review 3").click()
    rows, notice = user.locator("#review-list li"), user.locator("#notice")
    expect(rows).to_contain_text(["Sounds like june", "Not recognised", "Not recognised"])
    user.press("Play utterance 1")
    user.hears_sound()
    user.inspect("review")
    user.press("Add utterance 1")
    expect(user.dialog.get_by_label("Name")).to_have_value("june")
    user.keyboard.press("Enter")
    expect(notice).to_contain_text("Enrolled june")

    user.press("Add utterance 2")
    user.answer("<b>Irina")
    expect(user.dialog).to_contain_text("enrolling needs 2 s")
    user.press("Cancel")
    for number in (2, 3):
        user.get_by_label(f"Select utterance {number}").check()
    say("carlo-2", 0, 3)
    say("june-2", 0, 3)  # The very audio that was added to june.
    expect(rows).to_have_count(4)  # They arrive by themselves, and the ticks stay.
    user.press("Add selected")
    user.answer("<b>Irina")
    expect(notice).to_contain_text("Enrolled <b>Irina")
    user.press("Add utterance 5")
    user.answer("allison")
    user.press("Yes, this is allison")
    user.press("Enrol anyway")
    expect(notice).to_contain_text("Enrolled allison")
    user.press("Discard utterance 4")
    user.press("Discard")
    expect(user.get_by_text("No utterance is waiting")).to_be_visible()
    assert clip_counts(gallery) == {"<b>Irina": 2, "allison": 2, "carlo": 1, "june": 2}


def test_live_tells_its_true_state_and_lets_go_of_the_microphone(visit, gallery):
    user = visit(gallery, "live")
    state = user.locator("#live-state")

    def ends(how, words):
        user.press("Start listening")
        expect(state).to_have_text("Listening")
        how()
        expect(state).to_contain_text("Not listening")
        user.has_released_the_microphone()
        expect(user.locator("[data-view=live] .problem")).to_contain_text(words)

    def unplug():
        expect(user.locator("#live-now")).to_have_text("june")
        user.evaluate("microphones.at(-1).dispatchEvent(new Event('ended'))")

    def hang():
        user.gate.holds = lambda path: True
        expect(state).to_contain_text("not keeping up")

    ends(unplug, ["The microphone was lost"])
    user.inspect("live")
    ends(hang, ["The server stopped answering"])
    user.gate.open()
    ends(lambda: user.view("Enrol"), [])

    # The view is left while the browser is still asking for permission.
    user.view("Live")
    user.evaluate("() => { window.permission = new Promise(grant => window.grant = grant) }")
    user.press("Start listening")
    user.until("microphones.length === 4")
    user.view("Enrol")
    user.evaluate("grant()")
    user.has_released_the_microphone()


def test_a_guest_who_gets_a_name_is_corrected_in_the_live_log(visit, gallery, monkeypatch):
    script = [
        Event("start", 0, "guest-1", False, 1),
        Event("change", 2, "carlo", True, 3),
        Event("change", 4, "guest-1", False, 5),
        Event("change", 4, "june", True, 7, ("guest-1",)),
    ]
    stream = gallery.stream(RATE)
    monkeypatch.setattr(stream, "feed", lambda samples: [script.pop(0)] if script else [])
    monkeypatch.setattr(gallery, "stream", lambda *given, **options: stream)
    user = visit(gallery, "live")
    user.press("Start listening")
    expect(user.locator("#live-log li")).to_have_text(["0:04june", "0:02carlo", "0:00june"])
