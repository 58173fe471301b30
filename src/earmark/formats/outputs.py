"""The one way to write an output: whole or not at all, and never over something irreplaceable.

Each writer makes its own checks. Call `check_output` or `check_folder` as well before long work,
so that a bad path is refused at once.
"""

import os
import re
import secrets
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TextIO, TypeAlias

from earmark.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

AnyPath: TypeAlias = str | os.PathLike[str]
#: What a command reads. None stands for an optional input that was not given.
Inputs: TypeAlias = Iterable[AnyPath | None]

#: How the outputs that are not text begin: pictures, arrays, and ONNX networks.
_BINARY_OUTPUTS = {
    ".png": b"\x89PNG",
    ".pdf": b"%PDF",
    ".npy": b"\x93NUMPY",
    ".npz": b"PK",
    ".onnx": b"\x08",
}
_NOT_TEXT = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_SAMPLED_BYTES = 1 << 16


def check_output(path: AnyPath | None, inputs: Inputs = ()) -> None:
    """Refuse a file that cannot be written, or whose writing would destroy something.

    An existing file is replaced only if it is text, a picture or an array. Listing what may go,
    rather than what must stay, protects recordings in any format and under any name.

    Args:
        path: The output. None, for standard output, passes.
        inputs: The files that the command reads. Standard input is always counted among them.

    Raises:
        InputError: The path is an input, a gallery, an index, a recording or a folder, or it
            cannot be written.
    """
    if path is None or _is_stream(Path(path)):
        return
    path = Path(path)
    target = _real(path)
    if target.is_dir():
        raise InputError(f"{path} is a folder; give the name of a file to write.")
    if not target.parent.is_dir():
        raise InputError(f"There is no folder {path.parent} to write {path.name} in.")
    if _is_open_as(target, sys.stdin) or any(_is_same(target, each) for each in inputs if each):
        raise InputError(f"Writing to {path} would destroy an input; choose another name.")
    if target.exists() and (content := _irreplaceable_content(target)):
        raise InputError(f"Writing to {path} would destroy {content}; choose another name.")
    if not all(os.access(each, os.W_OK) for each in (target.parent, target) if each.exists()):
        raise InputError(f"{path} cannot be written: it or its folder is read-only.")


def check_folder(path: AnyPath, *, empty: bool = False) -> None:
    """Refuse a folder that cannot be made or written in, or that should be `empty` and is not."""
    folder = _real(Path(path))
    nearest = next(each for each in (folder, *folder.parents) if each.exists())
    if not nearest.is_dir():
        raise InputError(f"{path} cannot be a folder, since {nearest} is a file.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{path} cannot be written: {nearest} is read-only.")
    if empty and folder.exists() and any(folder.iterdir()):
        raise InputError(f"{path} is not empty; choose a new folder.")


@contextmanager
def output_file(path: AnyPath, inputs: Inputs = ()) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only if the block ends without an error."""
    check_output(path, inputs := tuple(inputs))
    if _is_stream(Path(path)):
        with open(path, "ab") as stream:
            yield stream
        return
    target = _real(Path(path))
    draft = _draft_beside(target)
    try:
        with _blaming(path, draft), draft.open("xb") as file:
            if target.exists():
                with suppress(PermissionError):  # Some network disks have no modes to set.
                    shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        check_output(path, inputs)  # Long work may have let something else take the name.
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_bytes(path: AnyPath, data: bytes, inputs: Inputs = ()) -> None:
    with output_file(path, inputs) as file:
        file.write(data)


def write_text(path: AnyPath | None, text: str, inputs: Inputs = ()) -> None:
    """Write UTF-8 to `path`, or to standard output if that is None."""
    if path is None:
        sys.stdout.write(text)
    else:
        write_bytes(path, text.encode(errors="backslashreplace"), inputs)


def write_figure(
    path: AnyPath, figure: "Figure", inputs: Inputs = (), form: str | None = None
) -> None:
    """Write a picture as `form` (png, svg or pdf), or else as the suffix says."""
    with output_file(path, inputs) as file:
        figure.savefig(file, format=form or Path(path).suffix[1:].lower())


@contextmanager
def new_folder(path: AnyPath, mode: int = 0o777) -> Iterator[Path]:
    """A folder to fill, which appears at `path` only if the block ends without an error.

    `path` must be absent or empty.
    """
    check_folder(path, empty=True)
    target = _real(Path(path))
    # A folder that exists is kept, since it may be a mount point or a shell's working folder.
    exists = target.exists()
    draft = _draft_beside(target / "contents" if exists else target)
    try:
        with _blaming(path, draft):
            draft.mkdir(mode, parents=True)
            yield draft
        if exists:
            _move_contents(draft, target)
        else:
            draft.rename(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _move_contents(source: Path, target: Path) -> None:
    """Move all of a folder's entries, or none."""
    moved: list[str] = []
    try:
        for entry in sorted(source.iterdir()):
            moved.append(entry.rename(target / entry.name).name)
    except BaseException:
        for name in moved:
            (target / name).rename(source / name)
        raise


@contextmanager
def _blaming(path: AnyPath, draft: Path) -> Iterator[None]:
    """Make a failed write, such as on a full disk, name the user's path and not the draft."""
    try:
        yield
    except OSError as error:
        if error.errno and str(error.filename or draft).startswith(str(draft)):
            error.filename = os.fspath(path)
        raise


def _draft_beside(target: Path) -> Path:
    """A hidden name on the same disk, where renaming is atomic."""
    return target.with_name(f".earmark-{secrets.token_hex(6)}.part")


def _real(path: Path) -> Path:
    """Links are written through, not replaced."""
    return Path(os.path.realpath(path))


def _is_stream(path: Path) -> bool:
    """Whether this is a pipe, a terminal or standard output, which cannot be renamed over."""
    with suppress(OSError):
        mode = path.stat().st_mode
        is_standard = path.parts[1:2] == ("dev",) and _is_open_as(path, sys.stdout)
        return is_standard or stat.S_ISFIFO(mode) or stat.S_ISCHR(mode)
    return False


def _is_open_as(path: Path, stream: TextIO | None) -> bool:
    with suppress(OSError, ValueError):  # The file is absent, or the stream is not a real one.
        return stream is not None and os.path.samestat(path.stat(), os.fstat(stream.fileno()))
    return False


def _is_same(target: Path, other: AnyPath) -> bool:
    with suppress(OSError):
        return target.samefile(other)
    return target == _real(Path(other))  # A gallery, say, that is yet to be made.


def _irreplaceable_content(path: Path) -> str | None:
    """What the file holds, in words, unless it is of a kind that Earmark writes."""
    with path.open("rb") as file:
        head = file.read(_SAMPLED_BYTES)
    if head.startswith(b"SQLite format 3\0"):
        return "a gallery, an index or another database"
    signature = _BINARY_OUTPUTS.get(path.suffix.lower())
    is_picture = head.startswith((_BINARY_OUTPUTS[".png"], _BINARY_OUTPUTS[".pdf"]))
    if is_picture or (signature and head.startswith(signature)) or not _NOT_TEXT.search(head):
        return None
    return "a recording, or another file that Earmark did not write"
