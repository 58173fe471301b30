"""The curl examples of the server's page run."""

import os
import re
import shutil
import subprocess

import pytest
from support import ROOT, encode, samples, write_wav

from earmark import Gallery
from earmark.audio.wav import to_pcm16


@pytest.mark.skipif(
    not (shutil.which("curl") and shutil.which("jq")) and not os.environ.get("CI"),
    reason="needs curl and jq on PATH",
)
def test_the_curl_examples_run(host, talk, tmp_path):
    write_wav(tmp_path / "ada-1.wav", samples("june-1"))
    encode(tmp_path / "ada-2.m4a", samples("june-2"), "aac")
    write_wav(tmp_path / "call.wav", samples("june-3"))
    (tmp_path / "call.raw").write_bytes(to_pcm16(samples("june-3")).tobytes())
    shutil.copy(talk, tmp_path / "meeting.wav")
    page = (ROOT / "docs" / "server.md").read_text("utf-8")
    blocks = [b for b in re.findall(r"```bash\n(.*?)```", page, re.DOTALL) if "curl" in b]
    address = host(Gallery(tmp_path / "voices.db", "builtin"))
    script = "".join(blocks).replace("localhost:8000/", address)
    strict = 'set -e; curl() { command curl -sS --fail-with-body --noproxy "*" "$@"; }\n'
    done = subprocess.run(["bash", "-c", strict + script], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done
    assert done.stdout.count(b'"decision":"match","speaker":"ada"') == 3
    assert " Grace " in (tmp_path / "meeting.rttm").read_text()
