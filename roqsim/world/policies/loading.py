"""From the key or the variable that names a policy to a checked one."""

import os
import zipfile
import zlib
from pathlib import Path

import numpy as np

from roqsim.components.common.legged_drive import LeggedConfig
from roqsim.control.legs.network import Network
from roqsim.control.legs.policy import Policy, PolicySpec
from roqsim.core.config import Config
from roqsim.errors import InputError, Origin
from roqsim.errors.refusals import MissingFileError, MissingPolicyError
from roqsim.inputs import reads
from roqsim.inputs.resources import Resolver
from roqsim.world.parsing.nodes import Table
from roqsim.world.parsing.validation import require
from roqsim.world.parsing.yaml_reader import read_yaml
from roqsim.world.policies import layouts, onnx, torchscript
from roqsim.world.policies.torch_archive import MAX_BYTES

_SPEC = ".spec.yaml"
_UNITREE = (
    "Unitree publishes one as deploy/pre_train/g1/motion.pt in "
    "https://github.com/unitreerobotics/unitree_rl_gym"
)
# What the readers raise on a file that is not as its format says.
_MALFORMED = (
    *(ValueError, LookupError, TypeError, AttributeError, ArithmeticError, SyntaxError, EOFError),
    *(RuntimeError, MemoryError, zipfile.BadZipFile, zlib.error),
)


def with_policy(config: Config, keys: Table, resolver: Resolver) -> Config:
    """A key's path starts at the file in which it is written, and a variable's at the working folder."""
    if not isinstance(config, LeggedConfig):
        return config
    key, variable = config.policy_key, config.policy_variable
    advice = f"; {_UNITREE}" if config.family == "g1" else ""
    if reference := getattr(config, key):
        resolver, source = resolver.beside(keys.at(key)), f"`{key}`"
    elif reference is None and (reference := os.environ.get(variable)):
        resolver, source = Resolver(folders=resolver.folders), variable
    elif config.family == "g1":
        raise MissingPolicyError(
            f"it needs a policy{advice}. Give its path as `{key}` or in {variable}"
        )
    else:
        return config
    try:
        path = _find(os.path.expanduser(reference), resolver)
    except MissingFileError as error:
        raise MissingFileError(f"{source}: {error}{advice}") from None
    return config.with_policy(read_policy(path, config.family, resolver))


def _find(reference: str, resolver: Resolver) -> Path:
    if "/" in reference or "." in reference:
        return resolver.file(reference, "policy")
    for folder in (resolver.base, *resolver.folders):
        for below in ("", reference, f"policy/{reference}"):
            if os.path.isfile(path := folder / below / f"{reference}{_SPEC}"):
                return resolver.permit(path)
    raise MissingFileError(
        f"there is no {reference}{_SPEC} beside the world or in a resource folder"
    )


def read_policy(path: Path, family: str, resolver: Resolver) -> Policy:
    spec = None
    if path.suffix.lower() in (".yaml", ".yml"):
        spec = require(PolicySpec, read_yaml(path), Origin(str(path)))
        path = resolver.at(path.parent).file(spec.checkpoint, "checkpoint")
    network, actions = read_network(path)
    if spec is None:
        known = layouts.known(family)
        if (spec := known.get(network.inputs)) is None:
            usual = " or ".join(f"{size} ({layout.name})" for size, layout in known.items())
            raise InputError(
                f"{path} has {network.inputs} inputs, not {usual}; describe them in a NAME{_SPEC}"
            )
    if (network.inputs, actions) != (spec.inputs, joints := len(spec.joints.actuated)):
        raise InputError(
            f"{path} has {network.inputs} inputs and {actions} outputs, "
            f"but the observation has {spec.inputs} values and there are {joints} joints"
        )
    return Policy(spec, network)


def read_network(path: Path) -> tuple[Network, int]:
    """The network, which has been tried, and the number of its outputs."""
    reads.note(path)
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise MissingFileError(f"{path} cannot be read: {error.strerror}") from None
    try:
        network = _parse(content)
        memory = network.memory
        for _ in range(2):  # The second shows whether its memory fits its inputs.
            with np.errstate(all="ignore"):
                action, *memory = network.run(np.zeros(network.inputs, np.float32), memory)
        if not np.isfinite(action).all():
            raise InputError("its outputs are not finite")
        return network, action.size
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except _MALFORMED as error:
        raise InputError(
            f"{path} is damaged, or is neither ONNX nor TorchScript ({type(error).__name__}: {error})"
        ) from None


def _parse(content: bytes) -> Network:
    if len(content) > MAX_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_BYTES // 2**20} MiB")
    if content.startswith(b"version https://git-lfs"):
        raise InputError("it is only a pointer of Git LFS; run `git lfs pull`")
    if content.lstrip().startswith(b"<"):
        raise InputError("it is a web page; download the raw file")
    if content.startswith(b"\x80"):
        raise InputError("it is a pickle, which is never loaded; export it as ONNX or TorchScript")
    return torchscript.read(content) if content.startswith(b"PK") else onnx.read(content)
