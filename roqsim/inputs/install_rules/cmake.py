"""The install rules of a CMakeLists.txt.

Conditions are not evaluated. Every branch counts, and a variable has each value that it may have.
"""

import glob
import itertools
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

from roqsim.inputs.install_rules.rule import UNKNOWN, Rule, build_text

_TOKEN = re.compile(
    r'#\[(=*)\[.*?(?:\]\1\]|\Z)|#[^\n]*|"(?P<quoted>(?:[^"\\]|\\.)*+)"?|(?P<bare>[()]|[^\s()#"]+)',
    re.DOTALL,
)
_VARIABLE = re.compile(r"\$\{([^${}]*)\}")
_BLOCKS = ("if", "foreach", "while", "function", "macro")
_KEYWORDS = {
    *("DIRECTORY", "FILES", "PROGRAMS", "DESTINATION", "RENAME", "PATTERN", "REGEX", "EXCLUDE"),
    *("FILES_MATCHING", "TYPE", "COMPONENT", "CONFIGURATIONS", "OPTIONAL", "EXCLUDE_FROM_ALL"),
    *("PERMISSIONS", "FILE_PERMISSIONS", "DIRECTORY_PERMISSIONS", "USE_SOURCE_PERMISSIONS"),
    "MESSAGE_NEVER",
}
# Beyond these, a variable's value counts as unknown.
_MAX_VALUES = 256
_MAX_LENGTH = 2**16
# Marks a list item that came from file(GLOB), and so is a pattern.
_PATTERN = "\1"


def read(folder: Path, package: str) -> tuple[list[Rule], list[Path]]:
    """The rules, and the files that they were read from."""
    project = _Project(package)
    variables = {
        "PROJECT_NAME": package,
        "CMAKE_PROJECT_NAME": package,
        "PROJECT_SOURCE_DIR": str(folder),
        "CMAKE_SOURCE_DIR": str(folder),
        f"{package}_SOURCE_DIR": str(folder),
        "CMAKE_INSTALL_PREFIX": ".",
        "CMAKE_INSTALL_DATADIR": "share",
        "CMAKE_INSTALL_DATAROOTDIR": "share",
        "CATKIN_PACKAGE_SHARE_DESTINATION": f"share/{package}",
    }
    project.add(folder, {name: [value] for name, value in variables.items()})
    return project.rules, project.files


class _Project:
    def __init__(self, package: str) -> None:
        self.rules: list[Rule] = []
        self.files: list[Path] = []
        self._package = package

    def add(self, folder: Path, inherited: dict[str, list[str]]) -> None:
        file = folder / "CMakeLists.txt"
        if not os.path.isfile(file) or any(map(file.samefile, self.files)):
            return
        self.files.append(file)
        current = "CMAKE_CURRENT_SOURCE_DIR", "CMAKE_CURRENT_LIST_DIR"
        variables = inherited | {name: [str(folder)] for name in current}
        depth = 0
        for command, words in _commands(build_text(file)):
            depth += (command in _BLOCKS) - (command.startswith("end") and command[3:] in _BLOCKS)
            assigned: dict[str, list[str]] = {}
            for arguments in filter(None, _expansions(words, variables)):
                for name, value in _assignments(command, arguments, folder, variables):
                    assigned.setdefault(name, []).append(value)
                if command == "install":
                    self.rules += _install(arguments, folder)
                elif command == "ament_auto_package" and "INSTALL_TO_SHARE" in arguments:
                    shared = arguments[arguments.index("INSTALL_TO_SHARE") + 1 :]
                    share = f"share/{self._package}"
                    self.rules += _install(["DIRECTORY", *shared, "DESTINATION", share], folder)
                elif command == "add_subdirectory":
                    self.add(folder / arguments[0], variables)
            for name, values in assigned.items():
                earlier = variables.get(name, []) if depth and command != "foreach" else []
                values = list(dict.fromkeys(earlier + values))
                fits = len(values) <= _MAX_VALUES and sum(map(len, values)) <= _MAX_LENGTH
                variables[name] = values if fits else [UNKNOWN]


def _commands(text: str) -> Iterator[tuple[str, list[str]]]:
    """Each command's name in lower case, and its arguments as they are written."""
    command, words, depth = "", list[str](), 0
    for token in _TOKEN.finditer(text):
        bare, quoted = token["bare"], token["quoted"]
        if bare == "(":
            depth += 1
        elif bare == ")":
            if not (depth := max(depth - 1, 0)):
                yield command, words
                words = []
        elif depth and (bare or quoted):
            words.append(bare or quoted)
        elif bare:
            command = bare.lower()


def _expansions(words: list[str], variables: dict[str, list[str]]) -> Iterator[list[str]]:
    """The arguments for each combination of values that their variables may have."""
    pieces = _VARIABLE.split(";".join(words))
    choices = {name: variables.get(name, [UNKNOWN]) for name in pieces[1::2]}
    if math.prod(map(len, choices.values())) > _MAX_VALUES:
        choices = {
            name: values if len(values) == 1 else [UNKNOWN] for name, values in choices.items()
        }
    for values in itertools.product(*choices.values()):
        chosen = dict(zip(choices, values, strict=True))
        text = "".join(chosen[piece] if n % 2 else piece for n, piece in enumerate(pieces))
        # Any `$` that is left is from the environment, a generator expression or a nested variable.
        yield [word for word in re.sub(r"\$[^/;]*", UNKNOWN, text).split(";") if word]


def _assignments(
    command: str, arguments: list[str], folder: Path, variables: dict[str, list[str]]
) -> Iterator[tuple[str, str]]:
    """Each variable that a command sets, with a value that it may have afterwards."""
    match [command, *arguments]:
        case ["project", name, *_]:
            yield "PROJECT_NAME", name
        case ["set", name, *values]:
            if "CACHE" in values:
                values = values[: values.index("CACHE")]
            yield name, ";".join(values)
        case ["foreach", name, "IN", "LISTS", *lists]:
            lists = [value for listed in lists for value in variables.get(listed, [UNKNOWN])]
            yield from ((name, item) for value in lists for item in value.split(";"))
        case ["foreach", name, "IN", "ITEMS", *items] | ["foreach", name, *items]:
            yield from ((name, item) for item in items)
        case ["list", "APPEND", name, *values]:
            yield from ((name, ";".join([old, *values])) for old in variables.get(name, [""]))
        case ["file", "GLOB" | "GLOB_RECURSE" as kind, name, *globs] if "RELATIVE" not in globs:
            between = "**" if kind == "GLOB_RECURSE" else ""
            paths = (Path(glob.escape(str(folder)), pattern) for pattern in globs)
            yield name, ";".join(_PATTERN + str(p.parent / between / p.name) for p in paths)
        case ["list" | "file" | "string", *names]:
            yield from ((name, UNKNOWN) for name in names[1:] if name in variables)


def _install(arguments: list[str], folder: Path) -> Iterator[Rule]:
    if arguments[0] not in ("DIRECTORY", "FILES", "PROGRAMS"):
        return
    options: dict[str, list[str]] = {name: [] for name in _KEYWORDS}
    keyword = arguments[0]
    for word in arguments:
        if word not in _KEYWORDS:
            options[keyword].append(word)
            continue
        if word == "EXCLUDE" and keyword == "PATTERN" and options["PATTERN"]:
            options["EXCLUDE"].append(options["PATTERN"].pop())
        keyword = word
    if not options["DESTINATION"]:
        return
    folders = arguments[0] == "DIRECTORY"
    matching = "FILES_MATCHING" in arguments and not options["REGEX"]
    for source in options[arguments[0]]:
        pattern = source[1:] if source.startswith(_PATTERN) else glob.escape(str(folder / source))
        # A folder that ends in a slash stands for its contents.
        contents = folders and source.rpartition("/")[2] in ("", ".")
        yield Rule(
            f"{pattern}/*" if contents else pattern,
            os.path.normpath(options["DESTINATION"][0]),
            folders,
            "".join(options["RENAME"]),
            tuple(options["PATTERN"]) if matching else (),
            tuple(options["EXCLUDE"]),
        )
