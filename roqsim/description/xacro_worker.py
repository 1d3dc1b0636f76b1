"""The process that `expansion` starts. It reads a JSON request, and writes a JSON reply.

It patches how xacro finds and reads files, so no other module may import it.
"""

import contextlib
import errno
import functools
import glob
import io
import json
import os
import re
import resource
import signal
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from urllib.parse import quote
from xml.dom import expatbuilder
from xml.parsers.expat import ExpatError
from xml.sax.saxutils import escape

import xacro
from xacro import substitution_args

from roqsim.errors import InputError
from roqsim.errors.refusals import (
    ForbiddenPathError,
    MissingAssetError,
    MissingFileError,
    ModelError,
)
from roqsim.inputs import reads, xmltext
from roqsim.inputs.cache import stamp
from roqsim.inputs.install_rules import InstallRules
from roqsim.inputs.resources import Resolver

MAX_ELEMENTS = 25_000
MAX_DEPTH = 200
MAX_MEMORY = 2**30
# The prefix of what $(find ...) gives for a package that is absent or not built. Paths below it are
# resolved as package:// URIs, so an absent package is an error only once a file in it is read.
_PACKAGES = "/.xacro-find/"
_PACKAGE_PATH = re.compile(rf"(file://)?({re.escape(_PACKAGES)}[^\s\"'<>&:,;]*)")


class Expansion:
    def __init__(self, resolver: Resolver) -> None:
        self.stamps: dict[str, str] = {}
        self._resolver = resolver
        self._found: dict[str, str] = {}
        self._rules: dict[str, InstallRules] = {}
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
        text = self.with_real_paths(document.toprettyxml(indent="  "))
        return xmltext.cleaned(text, path).lstrip()

    def with_real_paths(self, text: str) -> str:
        """Replace each path from $(find ...) by that of its source file, or by a URI if there is none."""

        @functools.cache
        def real(scheme: str, name: str) -> str:
            for locate in (self._resolver.file, self._resolver.folder):
                with contextlib.suppress(InputError):
                    path = str(locate(_reference(name)).absolute()) + "/" * name.endswith("/")
                    return scheme + escape(path, {'"': "&quot;"})
            return name.replace(_PACKAGES, "package://", 1)

        return _PACKAGE_PATH.sub(lambda match: real(*match.groups("")), text)

    def _find(self, package: str) -> str:
        if package not in self._found:
            self._found[package] = _PACKAGES + package
            with contextlib.suppress(MissingFileError):
                if rules := self._resolver.install_rules(package):
                    self._rules[package] = rules
                    for file in (*rules.files, rules.files[0].with_name("package.xml")):
                        self._depend_on(file)
                else:
                    self._found[package] = str(self._resolver.package(package).absolute())
        return self._found[package]

    def _depend_on(self, path: Path) -> None:
        """Make the cached result expire when `path` changes, unless the request may not read it."""
        with contextlib.suppress(ForbiddenPathError):
            self.stamps[str(self._resolver.permit(path))] = stamp(path)

    def _open(self, name: str) -> io.StringIO:
        try:
            with reads.watching() as tried:
                path = self._resolver.file(_reference(name), "file")
        except MissingFileError as error:
            for path in tried:
                self._depend_on(path)
            raise FileNotFoundError(errno.ENOENT, str(error)) from None
        self.stamps[str(path)] = stamp(path)
        return io.StringIO(xmltext.read_xml(path))

    def _glob(self, pattern: str) -> list[str]:
        if not pattern.startswith(_PACKAGES):
            folder = self._resolver.permit(Path(pattern).parent)
            self.stamps[str(folder)] = stamp(folder)
            return [name for name in glob.glob(pattern) if os.path.isfile(name)]
        package, _, inside = pattern.removeprefix(_PACKAGES).partition("/")
        if package not in self._rules:
            return []
        inside = inside.lstrip("/")
        if not (installed := self._rules[package].sources(inside)):
            source = self._resolver.package(package).absolute() / inside
            if not source.parent.is_dir():
                self._resolver.folder(_reference(os.path.dirname(pattern)))  # Raises: build first.
            return self._glob(str(source))
        for sources in installed.values():
            self._depend_on(sources[0].parent)
        files = (place for place, sources in installed.items() if os.path.isfile(sources[0]))
        return [f"{_PACKAGES}{package}/{place}" for place in files]

    def _parse(self, _: None, name: str) -> Any:
        try:
            text = xmltext.cleaned(self._open(name).read(), name)
            return expatbuilder.parseString(text, namespaces=False)
        except FileNotFoundError as error:
            xacro.filestack.pop()
            raise xacro.XacroException(exc=error) from None  # Optional includes catch this.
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


def _reference(name: str) -> str:
    """A path that xacro has put together, in the form that the resolver takes."""
    before, found, inside = name.partition(_PACKAGES)
    return f"package://{quote(inside)}" if found and before in ("", "file://") else name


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
    # The kernel then ends the process after so much CPU time, even within one long operation.
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGPROF])
    signal.setitimer(signal.ITIMER_PROF, request["cpu_seconds"])
    path, folders = request["path"], tuple(map(Path, request["folders"]))
    expansion = Expansion(Resolver(Path(path).parent, folders, request["confined"]))
    try:
        with contextlib.redirect_stdout(sys.stderr):
            reply = {"text": expansion.run(path, request["arguments"]), "stamps": expansion.stamps}
    except Exception as error:  # An expression can fail in any way.
        refusal = _refusal(error, path)
        message = expansion.with_real_paths(str(refusal))
        reply = {"refusal": type(refusal).__name__, "message": message}
    json.dump(reply, sys.stdout)


if __name__ == "__main__":
    main()
