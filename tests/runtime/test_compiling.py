"""The kernel cache, in fresh processes that use a package of one kernel."""

import os
import subprocess
import sys

import pytest

KERNEL = """
from earmark.runtime.compiling import kernel
from step import step

@kernel
def add(x):
    return x + step()
"""
STEP = """
from earmark.runtime.compiling import inlined

@inlined
def step():
    return {}
"""


@pytest.fixture
def add_to_one(tmp_path):
    """The result, and whether the run said that it was compiling."""
    (tmp_path / "adding.py").write_text(KERNEL)
    (tmp_path / "step.py").write_text(STEP.format(1))

    def run():
        done = subprocess.run(
            [sys.executable, "-B", "-c", "from adding import add; print(add(1))"],
            cwd=tmp_path,
            env=os.environ | {"XDG_CACHE_HOME": str(tmp_path / "user"), "NUMBA_CACHE_DIR": ""},
            capture_output=True,
            text=True,
            check=True,
        )
        return int(done.stdout), "Compiling" in done.stderr

    return run


def test_a_kernel_compiles_once_and_again_when_a_step_in_another_file_changes(add_to_one, tmp_path):
    assert [add_to_one(), add_to_one()] == [(2, True), (2, False)]
    (tmp_path / "step.py").write_text(STEP.format(5))
    assert add_to_one() == (6, True)


@pytest.mark.skipif(sys.platform != "linux", reason="sets the user's cache folder as Linux does")
@pytest.mark.parametrize(("blocked", "again"), [([], False), (["user"], True)])
def test_a_read_only_install_caches_for_the_user_or_not_at_all(
    blocked, again, add_to_one, tmp_path
):
    for name in ("__pycache__", *blocked):
        (tmp_path / name).touch()  # Not even root can make a folder where a file is.
    assert [add_to_one(), add_to_one()] == [(2, True), (2, again)]
