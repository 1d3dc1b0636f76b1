"""The `data_files` of a setup.py, as far as they are made of literals, joined paths and globs."""

import ast
import glob
import os
from collections import Counter
from pathlib import Path

from roqsim.inputs.install_rules.rule import UNKNOWN, Rule, build_text

_MAX_LENGTH = 4096
_JOINS = ("os.path.join", "path.join", "join", "Path", "pathlib.Path", "str")


def read(folder: Path) -> list[Rule]:
    """Every pair of a share folder and a list of files is a rule, wherever it is in the script."""
    try:
        tree = ast.parse(build_text(folder / "setup.py"))
        script = _Script(tree)
        return [
            Rule(os.path.join(glob.escape(str(folder)), pattern), destination)
            for node in ast.walk(tree)
            if isinstance(node, ast.Tuple) and len(node.elts) == 2
            if (destination := os.path.normpath(script.text(node.elts[0]))).startswith("share/")
            for pattern in script.patterns(node.elts[1])
        ]
    except (SyntaxError, ValueError, RecursionError):
        return []


class _Script:
    """Evaluates expressions, using the names that are assigned just once, at the top level."""

    def __init__(self, tree: ast.Module) -> None:
        self._texts: dict[str, str] = {}
        self._lists: dict[str, list[str]] = {}
        names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
        stores = Counter(name.id for name in names if isinstance(name.ctx, ast.Store))
        for statement in tree.body:
            match statement:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                    ast.Name(name), _, ast.expr() as value
                ) if stores[name] == 1:
                    self._texts[name], self._lists[name] = self.text(value), self.patterns(value)

    def text(self, node: ast.expr) -> str:
        """The string or path that an expression gives."""
        text = UNKNOWN
        match node:
            case ast.Constant(str(value)):
                text = value
            case ast.Name(name):
                text = self._texts.get(name, UNKNOWN)
            case ast.JoinedStr(parts):
                text = "".join(map(self.text, parts))
            case ast.FormattedValue(inner, -1, None):
                text = self.text(inner)
            case ast.BinOp(left, ast.Add(), right):
                text = self.text(left) + self.text(right)
            case ast.BinOp(left, ast.Div(), right):
                text = os.path.join(self.text(left), self.text(right))
            case ast.BinOp(left, ast.Mod(), right) if self.text(left).count("%s") == 1:
                text = self.text(left).replace("%s", self.text(right))
            case ast.Call(ast.Attribute(ast.Constant(str(form)), "format"), [inner], []):
                text = form.replace("{}", self.text(inner), 1)
            case ast.Call(function, [_, *_] as parts, []) if ast.unparse(function) in _JOINS:
                text = os.path.join(*map(self.text, parts))
        return text if len(text) <= _MAX_LENGTH else UNKNOWN

    def patterns(self, node: ast.expr) -> list[str]:
        """Glob patterns for the list of files that an expression gives."""
        patterns = [UNKNOWN]
        match node:
            case ast.List(items) | ast.Tuple(items):
                patterns = [pattern for item in items for pattern in self._item(item)]
            case ast.Name(name):
                patterns = self._lists.get(name, [UNKNOWN])
            case ast.BinOp(left, ast.Add(), right):
                patterns = self.patterns(left) + self.patterns(right)
            case ast.Call(function, [inner]) if ast.unparse(function) in ("list", "sorted"):
                patterns = self.patterns(inner)
            case ast.Call(function, [inner]) if ast.unparse(function) in ("glob", "glob.glob"):
                patterns = [self.text(inner)]
        return list(dict.fromkeys(patterns))

    def _item(self, node: ast.expr) -> list[str]:
        if isinstance(node, ast.Starred):
            return self.patterns(node.value)
        return [glob.escape(self.text(node))]
