"""Each feature through Python, the command line and HTTP, at a small size and at ten times it."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import httpx
import numpy as np
from material import RATE
from server import serving
from timing import EARMARK, duration, heading, once, row, run
from websockets.sync.client import connect

from earmark import Archive, Gallery
from earmark.audio.decode import read_audio
from earmark.audio.wav import to_pcm16

#: Of a tenth of a second, as a sound card gives them.
CHUNK_BYTES = 2 * RATE // 10


class Inputs:
    """At one scale. Each interface has an index of its own."""

    def __init__(self, bench, scale):
        self.gallery = bench.gallery(bench.engines[0])
        self.clips = bench.clips(5 * scale, 3)
        self.episodes = bench.clips(scale, 12)[0].parent.parent
        self.recording, self.live = (bench.recording(seconds * scale) for seconds in (12, 6))
        self.pcm = to_pcm16(read_audio(self.live).samples).tobytes()
        self.chunks = [self.pcm[n : n + CHUNK_BYTES] for n in range(0, len(self.pcm), CHUNK_BYTES)]


def in_python(inputs, index):
    gallery = Gallery(inputs.gallery)
    gallery.timeline(inputs.clips[0])  # As the server does before it listens.
    archive = Archive(index, gallery)

    def stream():
        live = gallery.stream(RATE)
        for chunk in inputs.chunks:
            live.feed(np.frombuffer(chunk, "<i2"))
        live.close()

    return [
        lambda: list(gallery.embed_many(inputs.clips)),
        lambda: gallery.identify(inputs.recording),
        lambda: gallery.timeline(inputs.recording),
        lambda: archive.index(inputs.episodes),
        lambda: archive.find("voice-1"),
        stream,
    ]


def in_commands(inputs, index):
    def command(*arguments):
        return partial(run, *EARMARK, *arguments, "--gallery", inputs.gallery)

    listen = [*EARMARK, "listen", "-", "--rate", str(RATE), "--gallery", inputs.gallery]
    return [
        command("embed", *inputs.clips),
        command("identify", inputs.recording),
        command("timeline", inputs.recording),
        command("index", inputs.episodes, "--index", index),
        command("find", "voice-1", "--index", index),
        partial(subprocess.run, listen, input=inputs.pcm, capture_output=True, check=True),
    ]


def over_http(inputs, client):
    def post(route, file):
        return client.post(route, content=file.read_bytes()).raise_for_status()

    def embed():
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(partial(post, "embed"), inputs.clips))

    def index():
        job = client.post("archive/index").raise_for_status().json()
        while job["state"] in ("waiting", "running"):
            job = client.get(f"jobs/{job['id']}?wait=10").raise_for_status().json()
        assert job["state"] == "done", job

    def stream():
        address = f"ws://127.0.0.1:{client.base_url.port}/api/live?sample_rate={RATE}"
        with connect(address, proxy=None, max_queue=None) as socket:
            for message in (*inputs.chunks, "close"):
                socket.send(message)
            assert not [event for event in map(json.loads, socket) if "error" in event]

    return [
        embed,
        partial(post, "identify", inputs.recording),
        partial(post, "timeline", inputs.recording),
        index,
        lambda: client.get("archive/find?who=voice-1").raise_for_status(),
        stream,
    ]


def measure(bench, scale):
    """[interface][feature], in seconds."""
    inputs = Inputs(bench, scale)
    times = [list(map(once, way(inputs, bench.new_path()))) for way in (in_python, in_commands)]
    options = "--gallery", inputs.gallery, "--index", bench.new_path(), "--folder", inputs.episodes
    with (
        serving(*options) as (_, port),
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}/api/", timeout=600, trust_env=False
        ) as client,
    ):
        return [*times, list(map(once, over_http(inputs, client)))]


def table(bench):
    features = (
        "`embed`, 5 clips of 3 s",
        "`identify`, 12 s",
        "`timeline`, 12 s",
        "`index`, a file of 12 s",
        "`find`, in that index",
        "A stream of 6 s",
    )
    for work in in_python(Inputs(bench, 1), bench.new_path()):
        work()  # Kernels that have never run are compiled now.
    small, large = measure(bench, 1), measure(bench, bench.sized(10, least=2))
    heading("Work", "Python", "x10", "Command", "x10", "HTTP", "x10")
    for place, feature in enumerate(features):
        pairs = zip(small, large, strict=True)
        row(feature, *(duration(times[place]) for pair in pairs for times in pair))
