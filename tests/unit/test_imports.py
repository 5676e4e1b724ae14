"""Imports point one way: from plugins, to plugin_utils, to module_utils."""

import ast
import graphlib
import sys

import pytest

from tests.support.checkout import CHECKOUT

PLUGINS = CHECKOUT / "plugins"
MAY_IMPORT = {
    "module_utils": {"module_utils"},
    "plugin_utils": {"plugin_utils", "module_utils"},
    "modules": {"module_utils"},
    **{kind: {"plugin_utils", "module_utils"} for kind in ("action", "filter", "lookup")},
}


def imports(path, at_import_time=False):
    """Dotted names. A relative one is made to start at `plugins`."""
    tree, package = ast.parse(path.read_text()), path.relative_to(CHECKOUT).parts[:-1]
    for node in tree.body if at_import_time else ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) + 1 - node.level] if node.level else ()
            yield from (".".join(filter(None, (*start, node.module, alias.name))) for alias in node.names)


@pytest.mark.parametrize("layer", sorted(path.name for path in PLUGINS.iterdir() if any(path.glob("*.py"))))
def test_a_layer_imports_only_those_below_it_and_only_relatively(layer):
    for path in (PLUGINS / layer).rglob("*.py"):
        for name in imports(path):
            top, below = [*name.split("."), ""][:2]
            assert top not in ("ansible_collections", "tests", "tools"), f"{path} imports {name}"
            assert top != "plugins" or below in MAY_IMPORT[layer], f"{path} imports {name}"


def test_board_code_needs_only_the_standard_library():
    outside = {
        (path.name, name)
        for path in (PLUGINS / "module_utils").rglob("*.py")
        for name in imports(path)
        if name.split(".")[0] not in {"plugins", *sys.stdlib_module_names} - {"__future__"}
    }
    # The runner never loads the modules' shared main.
    assert {file for file, _ in outside} <= {"_modules.py"}, outside


def test_no_modules_import_each_other_in_a_circle():

    modules = {".".join(path.relative_to(CHECKOUT).with_suffix("").parts): path for path in PLUGINS.rglob("*.py")}
    graph = {
        module: {found for name in imports(path, True) for found in (name, name.rpartition(".")[0]) if found in modules}
        for module, path in modules.items()
    }
    order = list(graphlib.TopologicalSorter(graph).static_order())
    assert order.index("plugins.module_utils._files") < order.index("plugins.action.install")
