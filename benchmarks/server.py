"""Load `earmark serve` on loopback with 16 clients sending 3 s clips, while another enrols.

python benchmarks/server.py VOICES [SECONDS]
"""

import http.client
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path

import numpy as np
from material import read_speech, write_clips
from timing import EARMARK, duration, heading, row, seconds

from earmark import Gallery

CLIENTS = 16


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


def main(voices, length):
    speech = read_speech(voices, 900)
    with tempfile.TemporaryDirectory() as scratch:
        clips = write_clips(speech, Path(scratch, "clips"), 320, 3)
        people = write_clips(speech, Path(scratch, "people"), 60, 20)
        gallery = Gallery(Path(scratch, "voices.db"))
        gallery.enroll_many({file.parent.name: [file] for file in people})
        in_process = len(clips) / seconds(lambda: list(gallery.identify_many(clips)), 3)
        command = [*EARMARK, "serve", "--port", "0", "--gallery", gallery.path]
        with (
            subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server,
            ThreadPoolExecutor(CLIENTS + 1) as pool,
        ):
            try:
                port = next(
                    int(found[1])
                    for line in server.stderr
                    if (found := re.search(r":(\d+)/", line))
                )
                alone = send(port, "/api/identify", clips, time.perf_counter() + 2)
                until = time.perf_counter() + length
                asking = [
                    pool.submit(send, port, "/api/identify", clips[n::CLIENTS], until)
                    for n in range(CLIENTS)
                ]
                enrolling = pool.submit(send, port, "/api/speakers/new-{}", people, until, 2.0)
                memory = [time.sleep(length / 6) or megabytes(server) for _ in range(6)]
                answers = [entry for client in asking for entry in client.result()]
                enrolments = enrolling.result()
            finally:
                server.terminate()
    heading("Measure", "Result")
    row("In process", f"{in_process:.0f} clips a second")
    row(
        "Over HTTP",
        f"{len(answers) / length:.0f} clips a second ({len(answers) / length / in_process:.0%})",
    )
    row(
        "Median latency, one client and 16",
        ", ".join(duration(np.median([s for _, s in log])) for log in (alone, answers)),
    )
    row(
        "Statuses",
        f"{dict(Counter(status for status, _ in answers + enrolments))}, "
        f"with {len(enrolments)} enrolments",
    )
    row("Memory through the run", f"{', '.join(map(str, memory))} MB")


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]) if len(sys.argv) > 2 else 60)
