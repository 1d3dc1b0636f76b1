"""The process that `expansion` starts: a JSON request in, a JSON reply out.

It replaces xacro's ways to find and read files, so import it nowhere else.
"""

import contextlib
import errno
import glob
import io
import json
import resource
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from xml.dom import expatbuilder
from xml.parsers.expat import ExpatError

import xacro
from xacro import substitution_args

from roqsim.errors import InputError
from roqsim.inputs import xmltext
from roqsim.inputs.cache import stamp
from roqsim.inputs.resources import Resolver, is_file
from roqsim.refusals import MissingAssetError, MissingFileError, ModelError

MAX_ELEMENTS = 25_000
MAX_DEPTH = 200
MAX_MEMORY = 2**30
# What $(find ...) gives for an absent package. That is an error only once a file in it is read.
_ABSENT = "/absent-package/"


class Expansion:
    def __init__(self, resolver: Resolver) -> None:
        self.stamps: dict[str, str] = {}
        self._resolver = resolver
        self._elements = self._depth = 0
        self._evaluate = xacro.eval_all
        xacro.eval_all = self._evaluate_within_limits
        xacro.open = self._open
        xacro.parse = self._parse
        xacro.glob = SimpleNamespace(glob=self._glob)
        substitution_args._eval_find = substitution_args._eval_dict["find"] = self._find

    def run(self, path: str, arguments: dict[str, str]) -> str:
        xacro.init_stacks(path)
        xacro.substitution_args_context["filename"] = path
        document = self._parse(None, path)
        # Xacro would evaluate the name before it has read the arguments' defaults.
        root = document.documentElement
        name = root.getAttribute("name")
        root.setAttribute("name", "")
        late = document.createElement("xacro:attribute")
        late.setAttribute("name", "name")
        late.setAttribute("value", name)
        root.appendChild(late)
        xacro.process_doc(document, mappings=arguments)
        text = document.toprettyxml(indent="  ").replace(f"file://{_ABSENT}", _ABSENT)
        return xmltext.cleaned(text.replace(_ABSENT, "package://"), path).lstrip()

    def _find(self, package: str) -> str:
        try:
            return str(self._resolver.package(package).absolute())
        except MissingFileError:
            return _ABSENT + package

    def _open(self, name: str) -> io.StringIO:
        try:
            path = self._resolver.file(name.replace(_ABSENT, "package://"), "file")
        except MissingFileError as error:
            self.stamps[name] = ""
            raise FileNotFoundError(errno.ENOENT, str(error)) from None
        self.stamps[str(path)] = stamp(path)
        return io.StringIO(xmltext.read_xml(path))

    def _glob(self, pattern: str) -> list[str]:
        folder = self._resolver.permit(Path(pattern).parent)
        self.stamps[str(folder)] = stamp(folder)
        return [name for name in glob.glob(pattern) if is_file(Path(name))]

    def _parse(self, _: None, name: str) -> Any:
        try:
            text = xmltext.cleaned(self._open(name).read(), name)
            return expatbuilder.parseString(text, namespaces=False)
        except FileNotFoundError as error:
            xacro.filestack.pop()
            raise xacro.XacroException(exc=error) from None  # As an optional include expects.
        except ExpatError as error:
            raise ModelError(f"{name} is not valid XML: {error}") from None

    def _evaluate_within_limits(self, *arguments: Any) -> None:
        self._elements += 1
        self._depth += 1
        if self._elements > MAX_ELEMENTS:
            raise ValueError(f"it expands to more than the limit of {MAX_ELEMENTS} elements")
        if self._depth > MAX_DEPTH:
            raise ValueError(f"macros or includes nest deeper than the limit of {MAX_DEPTH}")
        self._evaluate(*arguments)
        self._depth -= 1


def _refusal(error: Exception, path: str) -> InputError:
    cause = error
    while isinstance(cause, xacro.XacroException) and cause.exc:
        cause = cause.exc
    where = (xacro.filestack or [path])[-1]
    if isinstance(cause, InputError):
        return cause
    if isinstance(cause, FileNotFoundError):
        return MissingAssetError(f"{where}: {cause.strerror}")
    message = " ".join(str(error).split())[:500]
    if isinstance(cause, MemoryError):
        message = f"it needs more than the limit of {MAX_MEMORY // 2**20} MiB"
    elif isinstance(cause, substitution_args.ArgException):
        message = f"the argument {str(cause)!r} has no value; give it in `xacro_args`"
    if xacro.macrostack:
        message += f" (in the macro {xacro.macrostack[-1].body.getAttribute('name')!r})"
    return ModelError(f"{where}: xacro: {message}")


def main() -> None:
    with contextlib.suppress(ValueError):  # The limit may be lower already.
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    sys.setrecursionlimit(20 * MAX_DEPTH)
    request = json.load(sys.stdin)
    path, folders = request["path"], tuple(map(Path, request["folders"]))
    expansion = Expansion(Resolver(Path(path).parent, folders, request["confined"]))
    try:
        with contextlib.redirect_stdout(sys.stderr):
            reply = {"text": expansion.run(path, request["arguments"]), "stamps": expansion.stamps}
    except Exception as error:  # An expression can fail in any way.
        refusal = _refusal(error, path)
        reply = {"refusal": type(refusal).__name__, "message": str(refusal)}
    json.dump(reply, sys.stdout)


if __name__ == "__main__":
    main()
