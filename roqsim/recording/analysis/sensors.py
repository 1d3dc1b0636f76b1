"""Which of a world's outputs a recording can give again."""

from collections.abc import Iterable, Iterator

from roqsim import messages
from roqsim.core.endpoints import ImageOutput, Input, Output, Port
from roqsim.errors import InputError
from roqsim.recording.read.rebuild import RebuiltScene
from roqsim.recording.read.sample import image_refusal
from roqsim.recording.read.selection import matching

# The outputs that a camera's name selects.
_PICTURE = ("image", "camera_info")


def sensor_ports(rebuilt: RebuiltScene) -> Iterator[Port]:
    """Every output, except transforms and latched outputs."""
    for port in rebuilt.scene.ports.values():
        output = port.endpoint
        if (
            not isinstance(output, Input)
            and output.rate_hz
            and output.kind is not messages.Transforms
        ):
            yield port


def choose_sensors(
    patterns: Iterable[str], scenes: Iterable[RebuiltScene], *, images: bool
) -> list[str]:
    """The keys of the ports that are named by component or by endpoint.

    Raises InputError for a pattern that matches nothing that can be re-run.
    """
    known: dict[str, list[str]] = {}
    refusals: dict[str, str] = {}
    for rebuilt in scenes:
        for port in sensor_ports(rebuilt):
            name, label = port.endpoint.name, port.component.rpartition(".")[2]
            known[port.key] = [name, f"{port.entity or label}/{name}", f"{label}/{name}"]
            if isinstance(port.endpoint, Output) or name in _PICTURE:
                known[port.key] += [port.component, label]
            if isinstance(port.endpoint, ImageOutput) and not images:
                refusals[port.key] = image_refusal(port)
            elif isinstance(port.endpoint, ImageOutput) and port.component in rebuilt.refused:
                refusals[port.key] = rebuilt.refusal(port.component)
        for address in rebuilt.refused:
            if not any(port.component == address for port in rebuilt.scene.ports.values()):
                known[address] = [address.rpartition(".")[2]]
                refusals[address] = rebuilt.refusal(address)
    chosen: dict[str, None] = {}
    for pattern in patterns:
        matches = matching("sensor", [pattern], known)
        refused = [refusals[key] for key in matches if key in refusals]
        if refused and (len(refused) == len(matches) or "*" not in pattern):
            raise InputError(refused[0])
        chosen |= dict.fromkeys(key for key in matches if key not in refusals)
    return list(chosen)
