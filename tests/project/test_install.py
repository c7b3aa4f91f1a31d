"""What a user installs: its files, its imports and its types."""

import importlib.util
import os
import re
import subprocess
import sys
import venv
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
INSTALL = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target"]
# A call on `x`, and the type of its result with {} for that of `x`.
CALLS = {
    "unpack(x, -1)": "tuple[{}, ...]",
    "unpack(x, 1, indices=[1, 0], dtype='float32', mean=(1, 2), std=2.5)": "tuple[{}, ...]",
    "unpack(x, out=[x, x])": "tuple[{}, ...]",
    "split(x, sizes=[1, -1])": "tuple[{}, ...]",
    "pack([x, x], axis=1, scale=2)": "{}",
    "pack(unweave.kernels.unpack(x))": "{}",
    "concat((x, x), axis=None)": "{}",
    "transpose(x, (1, 0))": "{}",
    "transpose(x, out=x)": "{}",
    "copy(x, parallel=False)": "{}",
    "rearrange(x, 'a (b c) -> c b a', c=2)": "{}",
    "nhwc_to_nchw(x, channels=[2, 1, 0])": "{}",
    "nhwc_to_nchw([x, x], std=255)": "{}",
    "nchw_to_nhwc(x, dtype='uint8', scale=255)": "{}",
}
OTHER_CALLS = {
    "unpack([[1, 2], [3, 4]])": "tuple[ndarray, ...]",
    "pack([[1, 2], [3, 4]])": "ndarray",
    "transpose(unweave.shapes.FileReader('a.npy'))": "ndarray",
    "unpack_fields(np.zeros(3, 'f4,i2'))": "dict[str, ndarray]",
    "pack_fields({'x': np.zeros(3)})": "ndarray",
    "explain(np.zeros((3, 2)))": "Explanation",
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder with the wheel installed, which was built from the sdist."""
    pytest.importorskip("build")
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True, cwd=folder)
    subprocess.run([*INSTALL, folder / "site", *folder.glob("*.whl")], check=True)
    return folder / "site"


def assert_works(site, python):
    assert sorted(name.split("-")[0] for name in os.listdir(site) if name != "__pycache__") == ["unweave", "unweave"]
    assert (site / "unweave/py.typed").exists()
    code = """
        import unweave
        print(unweave.shapes.count((2, 3)), "numba" in sys.modules, bool(unweave.__version__))
        print(unweave.kernels.__file__)
        check()
    """
    facts, path = python(code, PYTHONPATH=str(site)).splitlines()
    assert facts == "6 False True" and path.startswith(str(site))


def test_the_wheel_works_outside_the_checkout(site, python):
    assert_works(site, python)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="not a clone")
def test_the_last_commit_installs_from_its_url(tmp_path, python):
    subprocess.run([*INSTALL, tmp_path / "site", f"git+{ROOT.as_uri()}"], check=True)
    assert_works(tmp_path / "site", python)


def environment_with(folder, packages):
    venv.create(folder)
    (site_packages,) = folder.glob("lib/*/site-packages")
    for package in packages:
        (site_packages / package.name).symlink_to(package)
    return folder / "bin/python"


def plain(revealed):
    """A checker's name for a type, without modules and without ndarray's parameters."""
    revealed = re.sub(r"\w+\.(?=\w)", "", revealed).replace("NDArray", "ndarray")
    kept, depth = "", 0
    for letter in revealed:
        if depth or (letter == "[" and kept.endswith("ndarray")):
            depth += (letter == "[") - (letter == "]")
        else:
            kept += letter
    return kept


@pytest.mark.parametrize("libraries", [["numpy"], ["numpy", "torch"]], ids=" ".join)
@pytest.mark.parametrize("checker", ["mypy", "pyright"])
def test_an_array_gives_arrays_and_a_tensor_tensors(site, tmp_path, checker, libraries):
    for name in (checker, *libraries):
        pytest.importorskip(name)
    folders = [Path(importlib.util.find_spec(name).origin).parent for name in libraries]
    interpreter = environment_with(tmp_path / "environment", [site / "unweave", *folders])
    inputs = {"np.zeros((2, 2), np.uint8)": "ndarray"} | ({"torch.ones(2)": "Tensor"} if "torch" in libraries else {})
    expected = OTHER_CALLS | {
        re.sub(r"\bx\b", value, call): result.format(kind)
        for value, kind in inputs.items()
        for call, result in CALLS.items()
    }
    lines = [f"import {name}" for name in ("numpy as np", "unweave", *libraries)]
    (tmp_path / "user.py").write_text("\n".join(lines + [f"reveal_type(unweave.kernels.{call})" for call in expected]))

    options = {"mypy": ["--strict", "--python-executable"], "pyright": ["--pythonpath"]}[checker]
    variables = os.environ | {"PYTHONPATH": "", "PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"}  # nor ask for a newer pyright
    command = [sys.executable, "-m", checker, *options, interpreter, "user.py"]
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    revealed = re.findall(r' is "(.*)"$', done.stdout, re.MULTILINE)
    assert dict(zip(expected, map(plain, revealed), strict=True)) == expected
