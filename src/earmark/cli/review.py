"""`review`: saying who spoke the utterances that --keep has kept."""

import shlex
import sys
from collections import defaultdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from earmark.cli import options
from earmark.cli.output import complain, count, note, print_json, print_table
from earmark.errors import EarmarkError, NotEnoughSpeechError, WrongVoiceError
from earmark.results import Enrolment

if TYPE_CHECKING:
    from earmark.gallery.gallery import Gallery
    from earmark.gallery.review import ReviewList
    from earmark.gallery.waiting import KeptUtterance

keep_option = click.option(
    "--keep", type=click.IntRange(0), default=0, metavar="N",
    help="Let the last N utterances wait in the gallery for `earmark review`.  [default: none]",
)  # fmt: skip
_NOTHING_WAITS = "No utterance is waiting. `listen --turns`, `wyoming` and `serve` take --keep N."


def _gallery_path(given: Path | None) -> Path | None:
    """--gallery may come before the subcommand as well as after it."""
    context = click.get_current_context()
    is_typed = context.get_parameter_source("gallery_path") == ParameterSource.COMMANDLINE
    return (
        given
        if is_typed or not context.parent
        else context.parent.params.get("gallery_path", given)
    )


def _open_list(gallery_path: Path | None) -> "ReviewList":
    from earmark.gallery.review import ReviewList

    return ReviewList(options.open_register(_gallery_path(gallery_path)).path)


def _row(utterance: "KeptUtterance") -> tuple[str, ...]:
    heard = datetime.fromisoformat(utterance.heard).astimezone()
    nearest = f"{utterance.nearest} {utterance.score:.1f}" if utterance.nearest else ""
    speech = f"{utterance.speech_seconds:.1f} s"
    return str(utterance.id), f"{heard:%Y-%m-%d %H:%M}", speech, utterance.speaker or "-", nearest


def _print_list(gallery_path: Path | None, as_json: bool) -> None:
    waiting = _open_list(gallery_path).waiting()
    if as_json:
        for utterance in waiting:
            print_json(utterance)
    elif waiting:
        print_table(("Utterance", "Heard", "Speech", "Guess", "Nearest"), map(_row, waiting))
    else:
        note(_NOTHING_WAITS)


def _note_added(enrolment: Enrolment) -> None:
    note(
        f"Added {count(enrolment.added, 'utterance')} to {enrolment.speaker}, who now has "
        f"{enrolment.speech_seconds:.1f} s of speech."
    )


def _ask_about(gallery: "Gallery", utterance: "KeptUtterance") -> str:
    """Play an utterance until the user has decided. Return the key that they chose."""
    from earmark.audio.feeds import play

    number, heard, speech, *_ = _row(utterance)
    guess = f"Is it {utterance.speaker}? [y]es, " if utterance.speaker else "Who is it? "
    keys = click.Choice([*("y" if utterance.speaker else ""), *"ndasq"], case_sensitive=False)
    click.echo(f"\nUtterance {number}, heard {heard}, {speech} of speech")
    key = "a"
    while key == "a":
        play(gallery.utterance_audio(utterance.id))
        # Enter alone skips: a guess is never enrolled by default.
        question = f"{guess}[n]ame them, [d]iscard, play [a]gain, [s]kip, [q]uit"
        key = click.prompt(question, "s", type=keys, show_choices=False)
    return key


def _go_through(gallery: "Gallery") -> None:
    #: A new person needs more speech than one command holds, so theirs are added together.
    too_short: defaultdict[str, list[int]] = defaultdict(list)
    for utterance in gallery.waiting():
        if utterance.id not in (each.id for each in gallery.waiting()):
            continue  # It has made way for a newer one meanwhile.
        key = _ask_about(gallery, utterance)
        if key == "q":
            break
        if key == "d":
            gallery.discard(utterance.id, missing_ok=True)
        elif key in "yn":
            name: str = (key == "y" and utterance.speaker) or click.prompt("Name")
            numbers = [*too_short.pop(name, []), utterance.id]
            try:
                _note_added(gallery.confirm(name, *numbers))
            except NotEnoughSpeechError:
                too_short[name] = numbers
                note(
                    f"{name} is new, and will be enrolled once you have named more of their speech."
                )
            except WrongVoiceError as error:
                insist = ["earmark", "review", "add", "--force", name, *map(str, numbers)]
                complain(f"{error} That is: {shlex.join(insist)}")
            except EarmarkError as error:
                complain(str(error))
    for name, numbers in too_short.items():
        note(f"Too little of {name} to enrol: {count(len(numbers), 'utterance')} left waiting.")


@click.group(invoke_without_command=True)
@options.gallery
@options.as_json
def review(gallery_path: Path | None, as_json: bool) -> None:
    """Listen to kept utterances, and add each to a person or discard it.

    At a terminal it plays them one by one and asks. Otherwise it lists them.
    """
    if click.get_current_context().invoked_subcommand:
        return
    if as_json or not (_is_at_terminal() and _open_list(gallery_path).waiting()):
        _print_list(gallery_path, as_json)
    else:
        _go_through(options.open_gallery(gallery_path))


def _is_at_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())


@review.command("list")
@options.gallery
@options.as_json
def list_waiting(gallery_path: Path | None, as_json: bool) -> None:
    """Show the utterances that are waiting, with the guess for each."""
    _print_list(gallery_path, as_json)


@review.command("play")
@click.argument("number", type=int)
@click.option("--out", type=options.PATH, help="Write it as WAV instead; - is standard output.")
@options.gallery
def play_one(number: int, out: Path | None, gallery_path: Path | None) -> None:
    """Play an utterance."""
    from earmark.audio.feeds import play
    from earmark.audio.wav import wav_bytes
    from earmark.formats.outputs import write_bytes

    audio = _open_list(gallery_path).utterance_audio(number)
    if out is None:
        play(audio)
    elif str(out) == "-":
        sys.stdout.buffer.write(wav_bytes(audio))
    else:
        write_bytes(out, wav_bytes(audio))


@review.command()
@click.argument("name")
@click.argument("numbers", type=int, nargs=-1, required=True)
@click.option("--force", is_flag=True, help="Add what seems to be another voice, or two.")
@options.gallery
@options.as_json
def add(
    name: str, numbers: tuple[int, ...], force: bool, gallery_path: Path | None, as_json: bool
) -> None:
    """Enrol utterances as NAME, who may be new."""
    gallery = options.open_gallery(_gallery_path(gallery_path))
    enrolment = gallery.confirm(name, *numbers, force=force)
    if as_json:
        print_json(enrolment)
    else:
        _note_added(enrolment)


@review.command()
@click.argument("numbers", type=int, nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Discard every waiting utterance.")
@options.gallery
def discard(numbers: tuple[int, ...], everything: bool, gallery_path: Path | None) -> None:
    """Erase utterances."""
    if bool(numbers) == everything:
        raise click.UsageError("Give either the utterances' numbers or --all.")
    review_list = _open_list(gallery_path)
    chosen = {each.id for each in review_list.waiting()} if everything else set(numbers)
    review_list.discard(*chosen, missing_ok=everything)
    note(f"Discarded {count(len(chosen), 'utterance')}.")


COMMANDS = (review,)
