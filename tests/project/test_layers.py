"""Each folder of the library includes only from itself and from the folders before it."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
LAYERS = [
    "portable", "base", "kernel", "expr", "system", "solver", "optim", "equations", "data",
    "model", "formats", "batch", "estimate", "predict", "linear", "options", "fit", "audit",
    "discover", "report", "examples", "study", "export",
]  # fmt: skip


def includes(folder):
    """Yields (file, header) for every include under the folder."""
    for source in sorted((ROOT / folder).rglob("*.[ch]")):
        for header in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', source.read_text(), re.M):
            yield str(source.relative_to(ROOT)), header


def includes_from(folder, forbidden):
    """Includes that reach into a forbidden folder, or climb out of their own with '..'."""
    return [pair for pair in includes(folder) if pair[1].split("/")[0] in [*forbidden, "..", "src"]]


def test_every_folder_is_a_layer():
    assert {folder.name for folder in (ROOT / "src").iterdir() if folder.is_dir()} <= set(LAYERS)


def test_includes_are_found():
    assert ("src/solver/method.c", "base/numbers.h") in includes_from("src/solver", ["base"])


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_includes_no_later_one(layer):
    assert includes_from(f"src/{layer}", [*LAYERS[LAYERS.index(layer) + 1 :], "cli"]) == []


@pytest.mark.parametrize("folder", ["include", "cli", "examples"])
def test_users_of_the_public_api_include_no_layer(folder):
    assert includes_from(folder, LAYERS) == []


@pytest.mark.parametrize("folder", ["include", "src/kernel", "src/system", "src/solver"])
def test_the_numerical_core_does_without_glib(folder):
    assert includes_from(folder, ["glib.h", "glib"]) == []


def modules_in_a_circle(needs):
    """Those that are left when modules which need nothing more are taken away, over and over."""
    while leaves := {name for name, needed in needs.items() if not needed & needs.keys() - {name}}:
        needs = {name: needed for name, needed in needs.items() if name not in leaves}
    return sorted(needs)


def test_a_circle_is_found():
    assert modules_in_a_circle({"a": {"b"}, "b": {"a"}, "c": {"c"}}) == ["a", "b"]


def test_no_python_modules_import_each_other():
    package = ROOT / "python"
    needs = {
        ".".join(path.relative_to(package).with_suffix("").parts): set(
            re.findall(r"^\s*from (odelock\.[\w.]+) import", path.read_text(), re.M)
        )
        for path in (package / "odelock").rglob("*.py")
    }
    assert modules_in_a_circle(needs) == []
