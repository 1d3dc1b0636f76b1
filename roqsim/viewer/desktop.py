"""Adds the viewer to the current user's applications on a Linux desktop."""

import os
import re
import sys
from pathlib import Path

from roqsim.errors import InputError
from roqsim.outputs.file_kinds import OWN
from roqsim.outputs.files import write_bytes

_ICON = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 64 64">
<rect x="3" y="3" width="58" height="58" rx="13" fill="#22303f"/>
<path d="M20 20a17 17 0 0 1 24 0M25 25a10 10 0 0 1 14 0" fill="none" stroke="#ff8a3d" stroke-width="3"
 stroke-linecap="round"/>
<rect x="28" y="29" width="8" height="6" rx="1.5" fill="#e8edf2"/>
<rect x="13" y="35" width="38" height="12" rx="4" fill="#e8edf2"/>
<circle cx="22" cy="48" r="5.5" fill="#4aa3ff"/><circle cx="42" cy="48" r="5.5" fill="#4aa3ff"/>
</svg>
"""


def _files() -> tuple[Path, Path]:
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    return (
        data / "applications/roqsim-viewer.desktop",
        data / "icons/hicolor/scalable/apps/roqsim.svg",
    )


def _quoted(word: str) -> str:
    """Escape `word` as the Desktop Entry Specification asks: once as an argument, once as a string."""
    escaped = re.sub(r'(["`$\\])', r"\\\1", word).replace("\\", "\\\\").replace("%", "%%")
    return f'"{escaped}"'


def install() -> Path:
    """A desktop starts programs with a bare environment, so the entry includes the present paths."""
    entry, icon = _files()
    names = ("PYTHONPATH", "AMENT_PREFIX_PATH")
    variables = [f"{name}={os.environ[name]}" for name in names if os.environ.get(name)]
    command = " ".join(map(_quoted, [*variables, sys.executable]))
    lines = (
        "[Desktop Entry]",
        "Type=Application",
        "Name=roqsim viewer",
        "Comment=Watch and control robot simulations",
        f"Exec=env {command} -P -m roqsim viewer %f",
        "Icon=roqsim",
        "Categories=Science;Robotics;",
        "StartupWMClass=roqsim",
    )
    write_bytes(icon, _ICON.encode(), OWN)
    write_bytes(entry, os.fsencode("".join(f"{line}\n" for line in lines)), OWN)
    return entry


def uninstall() -> Path:
    for file in _files():
        try:
            file.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"cannot remove {file}: {error.strerror}") from None
    return _files()[0]
