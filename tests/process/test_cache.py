"""The compile cache may fail in any way, but results stay right."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from unweave import kernels, shapes

pytestmark = pytest.mark.slow

COUNT_COMPILES = """
from numba.core import event
with event.install_recorder("numba:compile") as recorder:
    check((100_000, 3))
    compiled = bool(recorder.buffer)
    check(parallel=True)
print(compiled)
"""


@pytest.fixture
def installed(tmp_path):
    """A private copy of the package."""
    for package in (kernels, shapes):
        folder = Path(package.__file__).parent
        shutil.copytree(folder, tmp_path / "site/unweave" / folder.name, ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "site/unweave/__init__.py").touch()
    return tmp_path / "site"


def test_damaged_files_are_survived_and_replaced(python, tmp_path):
    def compiles():
        return python(COUNT_COMPILES, NUMBA_CACHE_DIR=tmp_path / "cache") == "True"

    assert compiles() and not compiles()
    for pattern in ("*.nbc", "*.nbi"):
        for file in (tmp_path / "cache").rglob(pattern):
            file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
        assert compiles()
        compiles()
        assert not compiles()


def test_nowhere_to_write(python, installed):
    # Permissions do not stop root; a file in the place of each folder does.
    for package in installed.rglob("__init__.py"):
        (blocked := package.with_name("__pycache__")).touch()
    environment = {"PYTHONPATH": str(installed), "HOME": blocked, "XDG_CACHE_HOME": blocked, "NUMBA_CACHE_DIR": ""}
    assert [python(COUNT_COMPILES, **environment) for _ in range(2)] == ["True", "True"]


def test_a_failed_write(python, tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)); sys.dont_write_bytecode = True"
    assert python(limit + COUNT_COMPILES, NUMBA_CACHE_DIR=tmp_path) == "True"
    assert not list(tmp_path.rglob("*.nbc"))
    assert python(COUNT_COMPILES, NUMBA_CACHE_DIR=tmp_path) == "True"


def test_eight_processes_starting_cold_together(python, tmp_path):
    def start(number):
        return python(f"check((200_000, {2 + number % 4}), parallel=True); print('ok')", NUMBA_CACHE_DIR=tmp_path)

    with ThreadPoolExecutor(8) as pool:
        assert [*pool.map(start, range(8)), *pool.map(start, range(4))] == ["ok"] * 12


def test_an_upgrade_of_only_a_helper_runs_the_new_code(python, installed):
    code = "from unweave import kernels; print(kernels.unpack(np.full((999_999, 3), 6, 'u1'), 1, std=2)[0][0])"
    environment = {"PYTHONPATH": str(installed), "NUMBA_CACHE_DIR": "", "PYTHONDONTWRITEBYTECODE": 1}
    assert python(code, **environment) == "3.0"
    helper = installed / "unweave/kernels/_engine/codegen/arithmetic.py"
    helper.write_text(helper.read_text().replace("fdiv", "fmul"))
    assert python(code, **environment) == "12.0"
