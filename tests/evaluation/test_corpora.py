import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import as_saved

from earmark import Excerpt
from earmark.errors import InputError
from earmark.evaluation.corpora import read_corpus
from earmark.evaluation.corpora.trial_lists import Trial, read_trials

MANIFEST = (
    'path,speaker,recording\nmy dir/a.wav,José,r1\n"my dir/b, c.wav",José,r2\nbob/d.wav,bob,r1\n'
)
TRIALS = "1 my dir/a.wav my dir/b, c.wav\n0 my dir/a.wav bob/d.wav\n"


def tree(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def labels(corpus):
    return [(u.speaker, u.recording) for u in corpus.utterances]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tree(tmp_path_factory.mktemp("listed"), "my dir/a.wav", "my dir/b, c.wav", "bob/d.wav")


def test_folders_with_and_without_recordings_pass_over_clutter(tmp_path):
    clutter = [".DS_Store", "ada/._x.wav", "ada/x.txt", "loose.wav"]
    corpus = read_corpus(
        tree(tmp_path, "ada/x.WAV", "Zoë B/mon/1.flac", "Zoë B/mon/2.mp3", *clutter)
    )
    assert labels(corpus) == [("Zoë B", "mon"), ("Zoë B", "mon"), ("ada", "x.WAV")]
    assert corpus.passed_over == len(clutter)


def test_librispeech_and_voxceleb_from_any_level(tmp_path):
    libri = tree(
        tmp_path / "LibriSpeech", "dev/84/121/84-121-0000.flac", "dev/84/121/84-121.trans.txt"
    )
    (libri / "SPEAKERS.TXT").write_text(";ID |SEX| SUBSET\n84   | F | dev | 8.02 | A |B|\n")
    for root in (libri, libri / "dev"):
        assert (labels(read_corpus(root)), read_corpus(root).sexes) == (
            [("84", "121")],
            {"84": "F"},
        )
    assert labels(read_corpus(tree(tmp_path / "vox", "dev/aac/id00012/21Uxsk56VDQ/00001.m4a"))) == [
        ("id00012", "21Uxsk56VDQ")
    ]


@pytest.mark.parametrize("case", [str.upper, str.lower])
def test_timit_in_either_case(case, tmp_path):
    names = [
        "train/dr1/fcjf0/sa1.wav",
        "train/dr1/fcjf0/sa1.wav.wav",
        "train/dr1/fcjf0/sa1.phn",
        "test/dr8/mjln0/sx99.wav",
    ]
    corpus = read_corpus(tree(tmp_path, *map(case, names)))
    assert (corpus.kind, labels(corpus)) == ("TIMIT", [("fcjf0", "dr1"), ("mjln0", "dr8")])
    assert corpus.sexes == {"fcjf0": "F", "mjln0": "M"}


@pytest.mark.parametrize(
    "saved",
    as_saved(MANIFEST)
    + [
        text.encode()
        for text in (
            *(MANIFEST.replace(",", mark).replace(f"b{mark} c", "b, c") for mark in ";\t"),
            MANIFEST.replace("path,speaker", " File Name , SPEAKER_ID"),
            "My corpus,,\n" + MANIFEST.replace("\nbob", "\n,,\nbob"),
            MANIFEST.replace("/", "\\").replace("é", "e\u0301", 1),
            MANIFEST + "bob/d.wav,bob,r1\n",
        )
    ],
)
def test_a_manifest_as_people_save_it(saved, folder):
    (folder / "list.csv").write_bytes(saved)
    corpus = read_corpus(folder / "list.csv")
    assert labels(corpus) == [("José", "r1"), ("José", "r2"), ("bob", "r1")]
    assert corpus.utterances[1].source == folder / "my dir" / "b, c.wav"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("gone.wav,bob,r", "no file"),
        ("bob/d.wav,,r", "speaker is missing"),
        ("bob/d.wav,eve,r", "listed above"),
        ("bob/d.wav,Bob,r", "Spell each name one way"),
        ("a,b,c,d", "more cells"),
    ],
)
def test_a_bad_manifest_row_is_named(row, cause, folder):
    (folder / "bad.csv").write_text(MANIFEST + row, "utf-8")
    with pytest.raises(InputError, match=f"line 5: .*{cause}"):
        read_corpus(folder / "bad.csv")


def test_a_kaldi_folder_with_segments_and_no_commands(tmp_path):
    tree(tmp_path, "a b.wav")
    (tmp_path / "wav.scp").write_text("rec a b.wav\n")
    (tmp_path / "segments").write_text("u1 rec 0.5 2\nu2\trec\t3\t4\n")
    (tmp_path / "utt2spk").write_text("u1 ada\nu2 bob\n")
    corpus = read_corpus(tmp_path)
    assert labels(corpus) == [("ada", "rec"), ("bob", "rec")]
    assert corpus.utterances[0].source == Excerpt(tmp_path / "a b.wav", ((0.5, 2),))
    (tmp_path / "segments").write_text("u1 rec 0.5 -1.00\nu2 rec 3 -1 1\n")
    assert [utterance.source for utterance in read_corpus(tmp_path).utterances] == [
        Excerpt(tmp_path / "a b.wav", ((0.5, float("inf")),)),
        Excerpt(tmp_path / "a b.wav", ((3, float("inf")),), channel=2),
    ]
    (tmp_path / "wav.scp").write_text(f"rec touch {tmp_path}/ran |\n")
    with pytest.raises(InputError, match="line 1: this is a command"):
        read_corpus(tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "saved",
    [
        *as_saved(TRIALS),
        b"my dir/a.wav\tmy dir/b, c.wav\tTarget\nmy dir/a.wav;bob/d.wav;nontarget",
        *as_saved('enrol,test,label\nmy dir/a.wav,"my dir/b, c.wav",1\nmy dir/a.wav,bob/d.wav,0\n'),
        b"Trials\n\nNote;Label;Test file;Enrol file\n;TRUE;my dir/b, c.wav;my dir/a.wav\n"
        b"hard;FALSE;bob/d.wav;my dir/a.wav",
        b"modelid\tsegmentid\tside\ttargettype\nmy dir/a.wav\tmy dir/b, c.wav\ta\ttarget\n"
        b"my dir/a.wav\tbob/d.wav\ta\tnon-target",
        b'label file1 file2\n1.0 "my dir/a.wav" "my dir/b, c.wav"\n0.0 "my dir/a.wav" bob/d.wav',
    ],
)
def test_trial_lists_in_every_form(saved, folder):
    (folder / "trials").write_bytes(saved)
    listed = read_trials(folder / "trials", read_corpus(folder))
    assert listed.trials == (
        Trial("my dir/a.wav", "my dir/b, c.wav", True),
        Trial("my dir/a.wav", "bob/d.wav", False),
    )


def test_a_trial_that_reads_like_a_header_is_kept(tmp_path):
    tree(tmp_path, "ada/utt_1.wav", "ada/utt_2.wav", "bob/utt_3.wav")
    (tmp_path / "trials").write_text("utt_1 utt_2 target\nutt_1 utt_3 nontarget\n")
    assert len(read_trials(tmp_path / "trials", read_corpus(tmp_path)).trials) == 2


def test_a_label_that_says_neither_is_refused(folder):
    (folder / "trials").write_text("enrol,test,label\nbob,a.wav,maybe\n")
    with pytest.raises(InputError, match="line 2: the label is 'maybe'"):
        read_trials(folder / "trials", read_corpus(folder))


@pytest.mark.parametrize(("stored", "typed"), [("e\u0308", "\u00eb"), ("\u00eb", "e\u0308")])
def test_lists_find_files_however_accents_are_stored(stored, typed, tmp_path):
    tree(tmp_path, f"Zo{stored}/a.wav", f"Zo{stored}/b.wav", "bob/c.wav")
    (tmp_path / "list.csv").write_text(f"path,speaker\nZo{typed}/a.wav,Z", "utf-8")
    assert read_corpus(tmp_path / "list.csv").utterances[0].source.is_file()
    (tmp_path / "trials").write_text(f"1 Zo{typed}/a.wav b.wav\n0 Zo{typed} c.wav", "utf-8")
    listed = read_trials(tmp_path / "trials", read_corpus(tmp_path))
    assert [len(listed.audio[trial.enrolment]) for trial in listed.trials] == [1, 2]


@given(st.integers(0, 90), st.text('01 ,;"\n/a', max_size=4))
def test_damaged_lists_are_read_or_explained(folder, place, junk):
    readers = {
        TRIALS: lambda path: read_trials(path, read_corpus(folder)).trials,
        MANIFEST: lambda path: read_corpus(path).utterances,
    }
    for text, read in readers.items():
        (folder / "damaged").write_text(text[:place] + junk + text[place + 1 :], "utf-8")
        try:
            assert read(folder / "damaged")
        except InputError as error:
            assert "damaged" in str(error)
