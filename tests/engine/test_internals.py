"""`compiler/internals.py` holds every use of Numba's private names, and says so plainly if one has gone."""

import ast
import functools
import inspect
import runpy
from pathlib import Path

import numba
import pytest
from numba.core import cgutils, codegen, dispatcher, untyped_passes

import ader_nb as an
from ader_nb.compiler import internals

ROOT = Path(an.__file__).parent
TREES = {path.relative_to(ROOT).as_posix(): ast.parse(path.read_bytes()) for path in ROOT.rglob("*.py")}
INTERNALS = TREES.pop("compiler/internals.py")


def nodes(tree, kind):
    return [node for node in ast.walk(tree) if isinstance(node, kind)]


def imported(tree):
    """The dotted name of all that a file imports."""
    found = {each.name for node in nodes(tree, ast.Import) for each in node.names}
    return found | {f"{node.module}.{each.name}" for node in nodes(tree, ast.ImportFrom) for each in node.names}


def dotted(tree):
    return {ast.unparse(node) for node in nodes(tree, ast.Attribute) if isinstance(node.value, ast.Name)}


def private(tree):
    """The attributes and methods that a file names, and that begin with one underscore."""
    found = {node.attr for node in nodes(tree, ast.Attribute)}
    found |= {node.name for cls in nodes(tree, ast.ClassDef) for node in cls.body if isinstance(node, ast.FunctionDef)}
    return {name for name in found if name.startswith("_") and not name.endswith("_")}


@functools.cache
def required():
    """What importing checks, as dotted names."""
    calls = [node.args for node in nodes(INTERNALS, ast.Call) if ast.unparse(node.func) == "_require"]
    return {f"{ast.unparse(owner)}.{name}" for owner, names in calls for name in names.value.split()}


def test_other_files_import_only_what_numba_exports():
    public = {"numba.config", "numba.types", *(f"numba.{name}" for name in numba.__all__)}
    for file, tree in TREES.items():
        used = {name for name in imported(tree) | dotted(tree) if name.startswith("numba.")}
        assert all(name in public or name.startswith("numba.extending.") for name in used), (file, used)
        assert not any("._" in name for name in used), (file, used)


def test_other_files_touch_no_private_member_of_numbas_classes():
    classes = [each for each in vars(internals).values() if inspect.isclass(each)]
    theirs = {name for cls in classes for name in dir(cls)} | {name.rpartition(".")[2] for name in required()}
    for file, tree in TREES.items():
        if any(name.startswith(("numba", "llvmlite", internals.__name__)) for name in imported(tree)):
            assert not private(tree) & theirs, file


def test_importing_checks_every_private_name_that_is_used():
    assert private(INTERNALS) - {"_replace"} <= {name.rpartition(".")[2] for name in required()}
    for file, tree in TREES.items():
        taken = [name.rpartition(".")[2] for name in imported(tree) if name.startswith(internals.__name__)]
        modules = [name for name in taken if inspect.ismodule(getattr(internals, name))]
        assert {name for name in dotted(tree) if name.partition(".")[0] in modules} <= required(), file


@pytest.mark.parametrize(
    ("owner", "member", "gone"),
    [
        (codegen, "JITCodeLibrary", "JITCodeLibrary"),
        (untyped_passes, "WithLifting", "WithLifting"),
        (cgutils, "for_range", "for_range"),
        (codegen.CPUCodeLibrary, "_optimize_final_module", "_optimize_final_module"),
        (dispatcher.Dispatcher, "__init__", "_cache"),
    ],
)
def test_a_numba_that_has_changed_is_refused_in_plain_words(monkeypatch, owner, member, gone):
    monkeypatch.delattr(owner, member)
    with pytest.raises(ImportError, match=f"ader_nb does not work with Numba {numba.__version__}.*{gone}"):
        runpy.run_path(internals.__file__)
