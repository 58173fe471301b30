"""Install Earmark as a user would, outside the checkout, and run the main job there.

    python tools/check_install.py [MODELS]

A wheel and a git URL of the last commit each get a new environment. Each then enrols, identifies
and makes a timeline twice, from empty caches: with the hub, and with a network that is down.
MODELS is a folder that the first of those may take models from, where the hub refuses them.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "src" / "earmark" / "assets" / "examples"
#: Less whatever could lead back to the checkout, or to this user's models.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("PYTHON", "EARMARK_", "HF_HUB_OFFLINE", "HF_HUB_CACHE"))
}


def run(*command, folder, **settings):
    done = subprocess.run(
        command, cwd=folder, env=ENVIRONMENT | settings, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done


def main_job(program, folder, **settings):
    folder.mkdir()
    settings |= {"HF_HOME": str(folder / "hub"), "EARMARK_CACHE": str(folder / "cache")}

    def earmark(*arguments):
        done = run(program, *arguments, folder=folder, **settings)
        print(done.stderr, end="")
        return done.stdout

    for name in ("june", "carlo"):
        earmark("enroll", name, EXAMPLES / f"{name}-1.opus")
    clips = (EXAMPLES / f"{name}-3.opus" for name in ("june", "ivrvoice"))
    results = map(json.loads, earmark("identify", "--json", *clips).splitlines())
    assert [result["speaker"] for result in results] == ["june", None]
    assert "carlo" in earmark("timeline", EXAMPLES / "carlo-2.opus")


def main(models):
    with tempfile.TemporaryDirectory() as name, socket.socket() as deaf:
        scratch = Path(name)
        deaf.bind(("127.0.0.1", 0))  # It never listens, so as a proxy it refuses every connection.
        proxy = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        no_network = {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": ""}
        no_network |= {name.upper(): value for name, value in no_network.items()}
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT, folder=scratch)
        commit = run("git", "rev-parse", "HEAD", folder=ROOT).stdout.strip()
        sources = {"wheel": next(scratch.glob("*.whl")), "git": f"git+{ROOT.as_uri()}@{commit}"}
        for kind, source in sources.items():
            venv.create(scratch / kind, with_pip=True)
            programs = scratch / kind / ("Scripts" if os.name == "nt" else "bin")
            run(programs / "pip", "install", "--no-compile", source, folder=scratch)
            for network, settings in (("without", no_network), ("with", models)):
                main_job(programs / "earmark", scratch / f"{kind}-{network}", **settings)
                print(f"The {kind} install works {network} a network.", flush=True)


if __name__ == "__main__":
    main({"EARMARK_MODELS": os.path.abspath(sys.argv[1])} if sys.argv[1:] else {})
