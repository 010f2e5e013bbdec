import contextlib
import gc
import os
import signal

import hypothesis
import pytest

os.environ["OMP_NUM_THREADS"] = "1"  # the tests themselves run side by side
gc.set_threshold(50_000)  # as in the command
pytest.register_assert_rewrite("tests.harness")

from dqn_tui.atari import console  # noqa: E402
from dqn_tui.runs.directory import Run  # noqa: E402
from tests import emulators, harness  # noqa: E402

console.make = emulators.make
hypothesis.settings.register_profile("quick", derandomize=True, database=None, deadline=None, max_examples=60)
hypothesis.settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=2, help="how many times to kill a trainer and resume it")
    parser.addoption("--trials", type=int, default=1, help="how many random sequences to put a run through")
    parser.addoption("--all-games", action="store_true", help="draw every game, and not every eighth")


def pytest_collection_modifyitems(items):
    """The longest come first, so that no core is left idle at the end."""
    longest = ("test_sweep.py", "test_terminal.py", "test_benchmark.py", "test_trainer.py")
    items.sort(key=lambda item: item.path.name not in longest)


def pytest_unconfigure():
    emulators.spare.clear()
    gc.unfreeze()  # commands that ran in this process froze the emulators of earlier tests


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("no GPU")


@pytest.fixture
def workdir(tmp_path, monkeypatch):
    """An empty current directory. Processes that a test started in it do not outlive the test."""
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    while harness.started:
        process = harness.started.pop()
        process.kill()
        process.wait()
    for lock in tmp_path.rglob("lock"):
        run = Run(lock.parent)
        if run.is_locked() and (pid := run.stored_status().pid) not in (0, os.getpid()):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
    for large in tmp_path.rglob("*.ckpt"):
        large.unlink()


@pytest.fixture(autouse=True)
def _own_account(tmp_path_factory, monkeypatch):
    """Each test begins with no runs on its list, and no approved plug-in."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
