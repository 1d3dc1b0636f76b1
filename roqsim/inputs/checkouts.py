"""Python packages that are only checked out, as those of cps-test-lab/roqsim are.

Such a package keeps its data in `NAME/src/NAME/models/` and `worlds/`. None of its code is read.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from roqsim.inputs.packages import names_in


def packages(folders: Iterable[Path]) -> dict[str, Path]:
    """The data folders by package name. Each of `folders` is one package, or holds several."""
    found: dict[str, Path] = {}
    for folder in folders:
        root = Path(os.path.abspath(folder))
        for project in (root, *(root / name for name in names_in(root))):
            data = project / "src" / project.name
            if os.path.isdir(data / "models") or os.path.isdir(data / "worlds"):
                found.setdefault(project.name, data)
    return found


def holds(model: Path) -> bool:
    """Whether a file is among the models of such a package, by the path to it."""
    parts = Path(os.path.abspath(model)).parts
    return any(parts[i + 1 : i + 4] == ("src", name, "models") for i, name in enumerate(parts))
