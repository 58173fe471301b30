"""The command line: parse, call, render. Each command imports only what it uses."""

import atexit
import io
import os
import re
import sys
from importlib import import_module

import click

from earmark.cli.output import complain
from earmark.errors import EarmarkError

_INTERRUPTED = 130
_NO_MEMORY = "There is not enough memory for this. Free some, or give less at a time."
#: How the loader, C++, ONNX Runtime and Python's threads each say it.
_ALLOCATION_FAILURE = re.compile(
    "failed to map segment|cannot map zero-fill|cannot allocate memory|bad_alloc"
    "|failed to allocate|can't start new thread|pthread_create failed",
    re.IGNORECASE,
)
#: In the order that --help lists them.
_COMMAND_MODULES = (
    "demo",
    "enroll",
    "speakers",
    "engines",
    "recognise",
    "timeline",
    "listen",
    "review",
    "wyoming",
    "archive",
    "serve",
    "analysis",
    "evaluate",
    "reproduce",
    "fitting",
)
_EXTRAS = {
    "server": ("fastapi", "uvicorn", "starlette", "python_multipart"),
    "plots": ("matplotlib",),
    "microphone": ("sounddevice",),
    "cluster": ("dask", "distributed"),
    "train": ("torch",),
    "assistant": ("wyoming", "aiomqtt", "paho"),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> object:
        """Exit status 1 means "no", so every failure must give 2."""
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except BrokenPipeError:
            pass  # Nobody is reading any more. Click would exit with 1.
        except (KeyboardInterrupt, click.Abort):
            complain("Interrupted.")
            ctx.exit(_INTERRUPTED)
        except Exception as error:
            if explanation := _explanation(error):
                complain(explanation)
            else:
                sys.excepthook(*sys.exc_info())
        raise click.exceptions.Exit(2)


def _explanation(error: Exception) -> str | None:
    """What went wrong, in words, unless it is a bug."""
    if _is_out_of_memory(error):
        return _NO_MEMORY
    if isinstance(error, EarmarkError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else str(error)
    missing = (error.name or "").partition(".")[0] if isinstance(error, ImportError) else ""
    for extra, modules in _EXTRAS.items():
        if missing in modules:
            return f"This needs the {extra} extra: pip install '.[{extra}]' in Earmark's folder."
    return None


def _is_out_of_memory(error: BaseException | None) -> bool:
    """Libraries wrap it in errors of their own, so the whole chain of causes is searched."""
    while error is not None:
        if isinstance(error, EarmarkError):
            if error.__cause__ is None:  # Its text may quote anything that the user typed.
                return False
        elif isinstance(error, MemoryError) or _ALLOCATION_FAILURE.search(str(error)):
            return True
        error = error.__cause__ or error.__context__
    return False


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="earmark")
def earmark() -> None:
    """Tell who is speaking. Try `earmark demo`, then `earmark enroll NAME FILE`."""


for _module in _COMMAND_MODULES:
    for _command in import_module(f"earmark.cli.{_module}").COMMANDS:
        earmark.add_command(_command)


def _leave(status: list[int]) -> None:
    """Exit without taking the libraries apart, which is a tenth of a short command's time."""
    if not status:
        return
    try:
        sys.stdout.flush()
    except BrokenPipeError:
        pass  # The reader has had all that it wanted.
    except OSError as error:
        complain(f"The output could not be written ({error.strerror}).")
        os._exit(2)
    os._exit(status[0])


def main() -> None:
    # Work is spread by file and by speaker; BLAS threads would only compete for the same cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    status: list[int] = []
    atexit.register(_leave, status)  # Registered first, so the libraries' own run before it.
    try:
        earmark(prog_name="earmark")
    except MemoryError:  # There was too little left even to say so in the usual way.
        os.write(2, f"earmark: {_NO_MEMORY}\n".encode())
        os._exit(2)
    except SystemExit as stop:
        status.append(int(stop.code or 0))
        if stop.code == _INTERRUPTED:  # Do not wait for threads that are deep in a long file.
            _leave(status)
        raise
