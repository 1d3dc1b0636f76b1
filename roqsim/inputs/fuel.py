"""Addresses on a Fuel server, and where Gazebo keeps what it has downloaded from there."""

import os
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

VARIABLES = ("GZ_FUEL_CACHE_PATH", "IGN_FUEL_CACHE_PATH")

_ADDRESS = re.compile(
    r"(?P<model>https?://(?P<server>[^/\s]+)/+(?:\d+\.\d+/+)?(?P<owner>[^/]+)/+"
    r"(?P<kind>models|worlds)/+(?P<name>[^/]+)(?:/+(?P<version>\d{1,9}|tip))?)"
    r"(?:/+files/+(?P<inside>[^/].*)|/*)",
    re.DOTALL,
)
# The public server has had several names, and files use all of them.
_PUBLIC = ("fuel.gazebosim.org", "fuel.ignitionrobotics.org", "api.ignitionfuel.org")


def caches() -> list[Path]:
    chosen = (part for name in VARIABLES for part in os.environ.get(name, "").split(os.pathsep))
    usual = map(os.path.expanduser, ("~/.gz/fuel", "~/.ignition/fuel"))
    return [Path(folder) for folder in (*chosen, *usual) if folder]


def is_download(real: Path) -> bool:
    """Whether a path is in a cached model or world. A cache's other files can hold access tokens."""
    roots = (root for cache in caches() if real.is_relative_to(root := cache.resolve()))
    return any(real.relative_to(root).parts[2:3] in (("models",), ("worlds",)) for root in roots)


def plain(name: str) -> str:
    """A name without the case and the escapes in which addresses and caches differ."""
    return unquote(name).lower()


@dataclass(frozen=True)
class Address:
    """`model` is the address without the file `inside` it. A `version` of 0 is the newest."""

    model: str
    server: str
    owner: str
    kind: str
    name: str
    version: int
    inside: str

    @staticmethod
    def parse(uri: str) -> "Address | None":
        if not (match := _ADDRESS.fullmatch(uri)):
            return None
        names = (plain(match[part]) for part in ("server", "owner", "kind", "name"))
        server, owner, kind, name = names
        version = int(match["version"]) if match["version"] not in (None, "tip") else 0
        inside = unquote(match["inside"] or "").replace("\0", "")
        return Address(match["model"], server, owner, kind, name, version, inside)

    @property
    def is_official(self) -> bool:
        return self.server in _PUBLIC and self.owner == "openrobotics"

    @property
    def fetch_command(self) -> str:
        return f"gz fuel download -u {shlex.quote(self.model.removesuffix('/tip'))}"

    def cached(self, names_in: Callable[[Path], list[str]]) -> Path | None:
        """The folder CACHE/SERVER/OWNER/KIND/NAME/VERSION, if there is one."""
        servers = (self.server, *_PUBLIC) if self.server in _PUBLIC else (self.server,)
        for cache in caches():
            folders = [cache]
            for wanted in (servers, (self.owner,), (self.kind,), (self.name,)):
                folders = [f / n for f in folders for n in names_in(f) if plain(n) in wanted]
            folders.sort(key=lambda folder: plain(folder.parents[2].name) == self.server)
            versions = {
                int(name): folder / name
                for folder in folders
                for name in names_in(folder)
                if name.isdecimal() and self._is_complete(folder / name)
            }
            if found := versions.get(self.version or max(versions, default=0)):
                return found
        return None

    def _is_complete(self, folder: Path) -> bool:
        """A download that was interrupted leaves a folder without its `model.config`."""
        return self.kind == "worlds" or os.path.isfile(folder / "model.config")
