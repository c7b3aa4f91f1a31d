"""Imports run one way. The source is read, not run, so imports inside functions count too."""

import ast
import graphlib
import importlib.util
import tomllib
from pathlib import Path

from unweave import shapes

ROOT = Path(__file__).parents[2]
LAYERS = [
    "kernels._ops",
    "kernels._lazy",
    "kernels._files",
    "kernels._call",
    "kernels._engine.runtime",
    "kernels._engine.codegen",
    "kernels._engine.plan",
    "shapes",
]
FILES = {
    ".".join(["unweave", *path.relative_to(ROOT).with_suffix("").parts]).removesuffix(".__init__"): path
    for folder in ("kernels", "shapes")
    for path in sorted((ROOT / folder).rglob("*.py"))
}


def names_imported_by(module):
    package = module if FILES[module].stem == "__init__" else module.rpartition(".")[0]
    for node in ast.walk(ast.parse(FILES[module].read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{origin}.{alias.name}" for alias in node.names)


IMPORTS = [(module, name) for module in FILES for name in names_imported_by(module)]


def within(name, package):
    return f"{name}.".startswith(f"{package}.")


def depth(name):
    """The packages that only gather layers, `kernels` and `_engine`, stand above them."""
    return next((place for place, layer in enumerate(LAYERS) if within(name, f"unweave.{layer}")), -1)


def users_of(*libraries):
    return {module for module, name in IMPORTS if name.partition(".")[0] in libraries}


def test_every_module_is_in_a_layer():
    assert {module for module in FILES if depth(module) < 0} == {"unweave.kernels", "unweave.kernels._engine"}


def test_no_layer_imports_one_above_it():
    assert [pair for pair in IMPORTS if within(pair[1], "unweave") and depth(pair[1]) < depth(pair[0])] == []


def test_no_modules_import_each_other():
    order = graphlib.TopologicalSorter()
    for module, name in IMPORTS:
        order.add(module, name if name in FILES else name.rpartition(".")[0])
    order.prepare()


def test_kernels_uses_only_what_shapes_offers_it():
    used = {name for module, name in IMPORTS if within(module, "unweave.kernels") and within(name, "unweave.shapes")}
    public = {"unweave.shapes", *(f"unweave.shapes.{name}" for name in shapes.__all__)}
    assert {name for name in used - public if not within(name, "unweave.shapes._inside")} == set()


def test_planning_and_shapes_know_nothing_of_numba():
    assert max(map(depth, users_of("numba", "llvmlite"))) == LAYERS.index("kernels._engine.codegen")


def test_only_the_door_knows_of_torch():
    """`_ops` may name `Tensor` for type checkers. `test_host.py` shows that it is never imported."""
    allowed = "unweave.shapes._arrays", "unweave.kernels._ops"
    assert [module for module in users_of("torch") if not any(within(module, package) for package in allowed)] == []


def test_every_folder_is_installed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {".".join(["unweave", *path.parent.relative_to(ROOT).parts]) for path in FILES.values()}
    assert set(listed) == {"unweave", *folders}
