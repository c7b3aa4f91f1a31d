import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from tuned import generally

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

PRELUDE = """
import os, signal, sys, threading
import numpy as np

signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs start with it ignored

def check(shape=(3000, 3), **options):
    from unweave import kernels
    x = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    for _ in range(2):  # a small call is left to NumPy the first time
        assert np.array_equal(kernels.unpack(x, -1, **options), x.T)

def in_child(function):
    if (child := os.fork()) == 0:
        import traceback
        signal.alarm(60)
        try:
            function()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0

def thread_count():
    return len(os.listdir("/proc/self/task"))

def layer_started():
    import numba
    try:
        return bool(numba.threading_layer())
    except ValueError:
        return False
"""


@pytest.fixture(autouse=True)
def kernels_from_the_first_call():
    """Or else most tests, whose arrays are small, would test NumPy. The differential run also has the real tuning."""
    with generally():
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def python(tmp_path):
    """Run code in a new process, after PRELUDE and with extra environment variables, and return what it prints."""

    def run(code, returncode=0, **environment):
        script = tmp_path / f"script{os.urandom(4).hex()}.py"
        script.write_text(PRELUDE + textwrap.dedent(code))
        folders = environment.get("PYTHONPATH", os.environ.get("PYTHONPATH")), str(Path(__file__).parent / "support")
        path = os.pathsep.join(filter(None, folders))
        variables = os.environ | {name: str(value) for name, value in environment.items()} | {"PYTHONPATH": path}
        done = subprocess.run(
            [sys.executable, script], env=variables, cwd=tmp_path, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == returncode, done.stdout + done.stderr
        return done.stdout.strip()

    return run


@pytest.fixture(params=["omp", *(pytest.param(name, marks=pytest.mark.slow) for name in ("tbb", "workqueue"))])
def layer(request):
    """The environment that selects each of Numba's threading layers."""
    environment = {"NUMBA_THREADING_LAYER": request.param, "NUMBA_NUM_THREADS": 2}
    if request.param == "omp":
        pytest.importorskip("numba.np.ufunc.omppool", exc_type=ImportError)
    if request.param == "tbb":
        folder = Path(sys.prefix) / "lib"  # where pip puts the library, and the loader does not look
        if not (folder / "libtbb.so.12").exists():
            pytest.skip("tbb is not installed")
        environment["LD_LIBRARY_PATH"] = folder
    return environment


@pytest.fixture
def layered(layer, python):
    """`python`, once under each threading layer."""
    return lambda code, **environment: python(code, **layer | environment)


def pytest_terminal_summary(terminalreporter):
    if _has_forbidden_skips(terminalreporter):
        terminalreporter.write_line("UNWEAVE_NO_SKIPS is set, so the skipped tests fail the run.", red=True)


def pytest_sessionfinish(session):
    if _has_forbidden_skips(session.config.pluginmanager.get_plugin("terminalreporter")):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def _has_forbidden_skips(reporter):
    """With UNWEAVE_NO_SKIPS set, a missing package or file fails the run."""
    return os.environ.get("UNWEAVE_NO_SKIPS") and reporter and reporter.stats.get("skipped")
