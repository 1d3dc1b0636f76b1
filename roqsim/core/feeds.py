"""Delivery of outputs to their listeners. An output with no listener is never computed."""

import functools
import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import Any

from roqsim.core.endpoints import ImageOutput, Input, Output, Port
from roqsim.core.profile import Profile
from roqsim.core.schedule import Schedule, period
from roqsim.errors import InputError
from roqsim.messages import Transforms
from roqsim.optics.imaging import Exposure, Imager, Picture
from roqsim.physics.snapshot import Snapshot
from roqsim.physics.state import State

Listener = Callable[[Any], object]
Observer = Callable[[State], object]
Cancel = Callable[[], None]
ImageListener = tuple[ImageOutput, Listener]


class Feeds:
    """Observers run on arrival at a step, before anything acts on it."""

    def __init__(
        self, imager: Imager, snapshot: Callable[[], Snapshot], profile: Profile | None
    ) -> None:
        self.schedule: Schedule[Observer] = Schedule()
        self.images_pending = False
        self._imager = imager
        self._snapshot = snapshot
        self._profile = profile
        self._cancels: dict[Port, list[Cancel]] = defaultdict(list)
        self._cameras: dict[tuple[str, float], tuple[list[ImageListener], Cancel]] = {}

    def every(self, rates: Iterable[float], observer: Observer, state: State, name: str) -> Cancel:
        """Call `observer` at each due step after the present one; step 0 counts as still to come."""
        periods: list[Fraction] = [period(rate, state.timestep) for rate in rates]
        if self._profile:
            observer = self._profile.timed(name, observer)
        return self.schedule.add(periods, observer, state.step + 1 if state.step else 0)

    def subscribe(
        self,
        port: Port,
        listener: Listener,
        state: State,
        others: Iterable[Port],
        rates: Mapping[str, float],
    ) -> Cancel:
        """`others` are the world's ports. `rates` replaces outputs' rates, by endpoint name."""
        output = _output(port)
        if output.rate_hz is None:
            listener(self.read(port, state))
            return lambda: None
        rate = rates.get(output.name, output.rate_hz)
        if isinstance(output, ImageOutput):
            stop = self._subscribe_to_camera(port.component, rate, (output, listener), state)
        else:
            all_rates = output_rates(port, others, rates)
            read = output.reader() if output.reader and rate != output.rate_hz else output.read
            stop = self.every(all_rates, lambda now: listener(read(now)), state, port.key)
        cancels = self._cancels[port]
        cancels.append(stop)

        def cancel() -> None:
            if stop in cancels:
                cancels.remove(stop)
                stop()

        return cancel

    def drop(self, port: Port) -> None:
        """End every subscription to a port that is going away."""
        cancels = self._cancels.pop(port, [])
        while cancels:
            cancels.pop()()

    def read(self, port: Port, state: State) -> Any:
        """The output's message for the present step."""
        output = _output(port)
        if isinstance(output, Output):
            return output.read(state)
        messages: list[Any] = []
        self._request_picture(port, [(output, messages.append)])
        self.wait_for_images()
        return messages[0]

    def wait_for_images(self) -> None:
        self.images_pending = False
        self._imager.wait()

    def _subscribe_to_camera(
        self, component: str, rate: float, listener: ImageListener, state: State
    ) -> Cancel:
        camera = component, rate
        if camera not in self._cameras:
            shared: list[ImageListener] = []
            stop = self.every(
                [rate], lambda _: self._request_picture(camera, shared), state, component
            )
            self._cameras[camera] = shared, stop
        listeners, stop = self._cameras[camera]
        listeners.append(listener)

        def cancel() -> None:
            listeners.remove(listener)
            if not listeners:
                del self._cameras[camera]
                stop()

        return cancel

    def _request_picture(self, camera: object, listening: list[ImageListener]) -> None:
        if not (listeners := tuple(listening)):
            return
        snapshot = self._snapshot()

        def deliver(picture: Picture) -> None:
            for output, listener in listeners:
                listener(output.convert(snapshot, picture))

        channels = functools.reduce(operator.or_, (output.channels for output, _ in listeners))
        self._imager.request(camera, Exposure(snapshot, listeners[0][0].view(), channels, deliver))
        self.images_pending = True


def _output(port: Port) -> Output | ImageOutput:
    if isinstance(port.endpoint, Input):
        raise InputError(f"{port.key} is an input: it can be written, not read")
    return port.endpoint


def output_rates(port: Port, others: Iterable[Port], rates: Mapping[str, float]) -> list[float]:
    """The rates at which an output is due. Transforms also go out with their entity's sensors."""
    outputs = [_output(port)]
    if port.endpoint.kind is Transforms:
        siblings = (other.endpoint for other in others if other.entity == port.entity)
        outputs += (e for e in siblings if not isinstance(e, Input) and e.needs_tf)
    return [rates.get(output.name, output.rate_hz) for output in outputs if output.rate_hz]
