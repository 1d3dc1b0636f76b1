"""What a spawner tells a controller manager about a controller before it has that loaded."""

import itertools
import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from roqsim.errors import InputError, Origin
from roqsim.inputs.resources import Resolver
from roqsim.world.controllers.manager import Manager
from roqsim.world.controllers.parameters import Section, Value, read_sections
from roqsim.world.controllers.translation import remappings_in
from roqsim.world.parsing.yaml_reader import parse_yaml

_ARGUMENTS = Origin("--controller-ros-args")


@dataclass
class Announcement:
    """The parameters `NAME.type`, `NAME.params_file` and `NAME.node_options_args` of the manager."""

    type: str = ""
    params_file: Sequence[str] = ()
    node_options_args: Sequence[str] = ()

    def set(self, key: str, value: object) -> None:
        if key == "type":
            self.type = str(value or "")
        elif key in ("params_file", "node_options_args"):
            listed = value if isinstance(value, list) else [value] if value else []
            setattr(self, key, [str(item) for item in listed])
        elif not (key == "fallback_controllers" and isinstance(value, list | None)):
            raise InputError(
                "only a controller's type, params_file and node_options_args can be set"
            )

    def _after(self, *flags: str) -> list[str]:
        pairs = itertools.pairwise(self.node_options_args)
        return [value for flag, value in pairs if flag in flags]

    @property
    def remappings(self) -> list[str]:
        return remappings_in(self.node_options_args)

    def sections(self, name: str, manager: Manager, resolver: Resolver) -> Iterator[Section]:
        """Raises InputError."""
        for reference in (*self.params_file, *self._after("--params-file")):
            if known := manager.files.get(os.path.realpath(reference.replace("\0", ""))):
                yield from known
            elif _is_from_launch(Path(reference)):
                yield from read_sections(Path(reference))
            else:
                yield from read_sections(resolver.file(reference, "controller file"))
        for key, _, text in (word.partition(":=") for word in self._after("-p", "--param")):
            value = Value(parse_yaml(text, _ARGUMENTS.file, lines=False), _ARGUMENTS)
            yield Section(f"/**/{name}", {key: value})


def _is_from_launch(path: Path) -> bool:
    """Whether `ros2 launch` wrote this file, with the parameters of a node, for the same user.

    A spawner hands its own parameter files on, so any spawner with `use_sim_time` names one.
    """
    if path.parent != Path(tempfile.gettempdir()) or not path.name.startswith("launch_params_"):
        return False
    return os.path.isfile(path) and not path.is_symlink() and path.stat().st_uid == os.getuid()
