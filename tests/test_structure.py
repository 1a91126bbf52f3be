"""The package's shape, read from its source."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]
TREES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(path.read_bytes())
    for path in (ROOT / "smsma_viz").rglob("*.py")
}


def imported(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in TREES else node.module for name in names)


def test_no_files_import_each_other_in_a_circle():
    """Imports inside functions, and those for types only, count too."""
    graph = {name: set(imported(tree)) & TREES.keys() for name, tree in TREES.items()}
    assert set(TopologicalSorter(graph).static_order()) == TREES.keys()


def test_no_two_classes_have_one_name():
    homes = defaultdict(list)
    for name, tree in TREES.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(name)
    # sv.Table and sv.widgets.Table are both documented.
    assert {name: found for name, found in homes.items() if len(found) > 1 and name != "Table"} == {}
    assert len(homes["Table"]) == 2


def is_clever(node):
    """A chained conditional expression, or a string or list that is multiplied by a condition."""
    if isinstance(node, ast.IfExp):
        return isinstance(node.body, ast.IfExp) or isinstance(node.orelse, ast.IfExp)
    if not (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)):
        return False
    is_text = isinstance(node.left, ast.Constant) and isinstance(node.left.value, str)
    is_sequence = is_text or isinstance(node.left, ast.JoinedStr | ast.List | ast.Tuple)
    return is_sequence and isinstance(node.right, ast.Compare | ast.BoolOp | ast.UnaryOp)


def test_conditions_are_written_plainly():
    assert [(name, node.lineno) for name, tree in TREES.items() for node in ast.walk(tree) if is_clever(node)] == []
