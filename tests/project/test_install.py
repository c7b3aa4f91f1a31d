import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_last_commit_works_outside_the_checkout(tmp_path, python, origin):
    pip, package = [sys.executable, "-m", "pip", "--quiet"], f"git+{ROOT.as_uri()}"
    if origin == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, package], check=True)
        (package,) = tmp_path.glob("*.whl")
    site = tmp_path / "site"
    subprocess.run([*pip, "install", "--no-deps", "--target", site, package], check=True)
    assert sorted(name.split("-")[0] for name in os.listdir(site)) == ["unweave", "unweave"]
    assert len(list(site.glob("unweave/*/py.typed"))) == 2
    assert python("check(); print(sys.modules['unweave.kernels'].__file__)", PYTHONPATH=str(site)).startswith(str(site))
