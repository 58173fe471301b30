"""The docs' examples run, and their links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from support import RATE, ROOT, clip, encode, meeting, samples, write_wav

from earmark import Gallery
from earmark.cli import earmark

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
#: The examples of each earlier release, which must keep working. Never edit them.
RELEASED = sorted(ROOT.glob("tests/data/docs-*/*.txt"))


def examples(page):
    return re.findall(
        r"^```(python|sh|toml)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


def write_files_named_in_the_docs(corpus):
    for name, source in {
        "ada-1": "june-1",
        "bob": "carlo-1",
        "call": "june-3",
        "people/eve/a": "allison-1",
    }.items():
        write_wav(Path(f"{name}.wav"), samples(source))
    encode("ada-2.m4a", samples("june-2"), "aac")
    write_wav(
        Path("meeting.wav"),
        meeting(("june-2", 0, 5), ("carlo-2", 0, 7), ("ivrvoice-2", 0, 7))[0].samples,
    )
    Path("meeting.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nBonjour\n")
    Path("archive").mkdir()
    shutil.copy(clip("june-3"), "archive")
    shutil.copytree(corpus, "corpus")
    Path("trials.txt").write_text(
        "1 june-1.0/day1/speech.wav june-1.0/day2/speech.wav\n"
        "0 june-1.0 carlo-1.0/day2/speech.wav\n"
    )


def keep_three_commands():
    stream = Gallery("voices.db").turns(RATE, pause_seconds=0, keep=3)
    for start in (0, 3, 6):
        stream.feed(samples("june-1", start, start + 3))
        stream.end()


@pytest.mark.parametrize(
    "page", [page for page in PAGES + RELEASED if examples(page)], ids=lambda page: page.name
)
def test_examples_run(page, run, corpus):
    write_files_named_in_the_docs(corpus)
    if page.name == "assistants.md":
        keep_three_commands()
    names = {}
    for language, code in examples(page):
        if language == "python":
            exec(code, names)
        elif language == "toml":
            Path("mine.toml").write_text(code)
        else:
            for line in code.splitlines():
                program, *arguments = shlex.split(line, comments=True)
                assert program == "earmark"
                run(*arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_option_and_script_that_is_named_exists(page):
    """In the text too, and in the examples that need a corpus, a server or a sound card."""
    text = page.read_text("utf-8")
    for line in re.findall(r"(?:^|`|bin/|[|&] )earmark ([a-z][^`#|&\n]*)", text, re.MULTILINE):
        command, words = earmark, line.split()
        while words and re.fullmatch("[a-z][a-z-]*", words[0]) and hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
        assert set(re.findall(r"--[a-z-]+", line)) <= known | {"--help"}, line
    for script, arguments in re.findall(r"((?:benchmarks|tools)/\w+\.py)([^`#\n]*)", text):
        source = (ROOT / script).read_text("utf-8")
        assert all(option in source for option in re.findall(r"--[a-z-]+", arguments)), script


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
