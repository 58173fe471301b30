"""`earmark serve` on loopback, under 16 clients that send 3 s clips while another enrols."""

import http.client
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import numpy as np
from timing import EARMARK, duration, heading, row, seconds

from earmark import Gallery

CLIENTS = 16


@contextmanager
def serving(*options):
    """The server's process, and its port."""
    command = [*EARMARK, "serve", "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            found = (re.search(r":(\d+)/", line) for line in server.stderr)
            yield server, int(next(filter(None, found))[1])
        finally:
            server.terminate()


def send(port, path, files, until, pause=0.0):
    """The status and latency of each request. `path` may number them with {}."""
    connection, log = http.client.HTTPConnection("127.0.0.1", port), []
    opening = b'--part\r\nContent-Disposition: form-data; name="file"; filename="clip.wav"\r\n\r\n'
    for body in cycle([opening + file.read_bytes() + b"\r\n--part--\r\n" for file in files]):
        if (start := time.perf_counter()) > until:
            return log
        connection.request(
            "POST",
            path.format(len(log)),
            body,
            {"Content-Type": "multipart/form-data; boundary=part"},
        )
        response = connection.getresponse()
        response.read()
        log.append((response.status, time.perf_counter() - start))
        time.sleep(pause)
    return log


def megabytes(process):
    return (
        int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])
        // 1024
    )


def under_load(port, clips, length, people):
    """Clips answered a second, and the requests that failed. `people` are enrolled meanwhile."""
    began = time.perf_counter()
    until = began + length
    with ThreadPoolExecutor(CLIENTS + 1) as pool:
        asking = [
            pool.submit(send, port, "/api/identify", clips[n::CLIENTS], until)
            for n in range(CLIENTS)
        ]
        enrolling = pool.submit(send, port, "/api/speakers/new-{}?force=true", people, until, 2.0)
        answers = [entry for client in asking for entry in client.result()]
        rate = len(answers) / (time.perf_counter() - began)
        return rate, sum(status >= 300 for status, _ in answers + enrolling.result())


def measure(bench, engine):
    length, clips = bench.sized(4), bench.clips(bench.sized(320, least=CLIENTS), 3)
    gallery = Gallery(shutil.copy(bench.gallery(engine), bench.new_path()))
    sample = clips if engine == "builtin" else clips[:96]
    gallery.warm_up()
    in_process = len(sample) / seconds(lambda: list(gallery.identify_many(sample)))
    with serving("--gallery", gallery.path) as (server, port):
        alone = send(port, "/api/identify", clips, time.perf_counter() + 1)
        loads = [under_load(port, clips, length, people) for people in ([], bench.clips(8, 20))]
        row(
            f"`{engine}`",
            f"{in_process:.0f}",
            *(f"{rate:.0f} ({rate / in_process:.0%})" for rate, _ in loads),
            duration(np.median([latency for _, latency in alone])),
            sum(failed for _, failed in loads),
            f"{megabytes(server)} MB",
        )


def table(bench):
    heading(
        "Engine",
        "In process",
        "Over HTTP",
        "While enrolling",
        "One client waits",
        "Failed",
        "Memory",
    )
    for engine in bench.engines:
        measure(bench, engine)
