import os
import re
import socket
import threading
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from support import earmark_process, meeting, write_wav

from earmark.audio.source import source_name
from earmark.server.app import create_app
from earmark.server.limits import Limits
from earmark.server.running import http_server


@pytest.fixture
def serve():
    """Start `earmark serve` on a free loopback port, and give its address."""
    processes = []

    def serve(gallery_path, *options, **environment):
        processes.append(
            earmark_process(
                "serve",
                "--port",
                0,
                "--gallery",
                gallery_path,
                *options,
                env=os.environ | environment,
            )
        )
        return next(
            match[0] for line in processes[-1].stderr if (match := re.search(r"http://\S+/", line))
        )

    yield serve
    for process in processes:
        process.terminate()
        assert "Traceback" not in process.communicate()[1]


@pytest.fixture
def host():
    """Run an app in this process, on a free loopback port, and give its address.

    It takes `create_app`'s arguments, and `wrap`, which puts something in front of the app.
    """
    with ExitStack() as stack:

        def host(gallery, wrap=lambda app: app, **settings):
            server = http_server(wrap(create_app(gallery, **settings)), Limits())
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return f"http://127.0.0.1:{listener.getsockname()[1]}/"

        yield host


@pytest.fixture
def endless_analysis(gallery, monkeypatch):
    """Makes `gallery` analyse any file called endless.* until it is stopped, and tells of that."""
    started, stopped, tick = threading.Event(), threading.Event(), threading.Event()

    def slowed(real):
        def analyse(audio, *, progress, **options):
            if source_name(audio).startswith("endless"):
                started.set()
                try:
                    for _ in range(12_000):
                        progress(1, 4)
                        tick.wait(0.01)
                except Exception:
                    stopped.set()
                    raise
            return real(audio, progress=progress, **options)

        return analyse

    for name in ("diarize", "timeline"):
        monkeypatch.setattr(gallery, name, slowed(getattr(gallery, name)))
    return SimpleNamespace(started=started, stopped=stopped)


@pytest.fixture(scope="session")
def talk(tmp_path_factory):
    """June, a guest, Carlo, and June again: 22 s."""
    turns = [("june-2", 0, 5), ("ivrvoice-2", 0, 7), ("carlo-2", 0, 6), ("june-3", 0, 4)]
    return write_wav(tmp_path_factory.mktemp("talk") / "talk.wav", meeting(*turns)[0].samples)


@pytest.fixture
def shows(tmp_path):
    """A folder to index, in which somebody who is not enrolled recurs."""
    folder = tmp_path / "shows"
    write_wav(folder / "one.wav", meeting(("ivrvoice-1", 0, 7), ("june-2", 0, 6))[0].samples)
    write_wav(folder / "two.wav", meeting(("ivrvoice-2", 0, 7))[0].samples)
    (folder / "broken.wav").write_text("not audio, whatever its name says")
    return folder
