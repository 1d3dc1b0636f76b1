"""Components as a user would write them. `world` copies this file to where a test can delete it."""

import shutil
from dataclasses import dataclass

import numpy as np

from roqsim import InputError
from roqsim.messages import Answer, Image, LaserScan, Stamped, Trigger, declare
from roqsim.plugin import (
    AbortError,
    Action,
    Component,
    ComponentInfo,
    Input,
    Output,
    ProducerConfig,
    Service,
    key,
)


def world(folder, *classes, more=""):
    shutil.copy(__file__, folder / "own.py")
    entries = ", ".join(f"{{'own.py:{name}': {{}}, name: {name.lower()}}}" for name in classes)
    robot = f"{{spawn_robot: {{model: turtlebot4}}, name: robot, components: [{entries}]}}"
    (folder / "own.yaml").write_text(f"components: [{robot}, {more}]\n")
    return folder / "own.yaml"


@declare("sensor_msgs/msg/Temperature")
@dataclass
class Temperature(Stamped):
    frame: str
    temperature: float


class ProbeConfig(ProducerConfig):
    stddev: float = key(0.01, "Noise, m.")


class Probe(Component[ProbeConfig]):
    """Has one output of each sort, at rates that do not divide the recording's."""

    config_type = ProbeConfig
    control_rate_hz = 100

    def bind(self, scope):
        self.frame, self.noise = scope.frame(), scope.noise()

    def describe(self):
        return ComponentInfo("probe", self.frame, facts={"Maker": "Acme"})

    def reset(self, state):
        self.ticks = 0

    def control(self, state, dt):
        self.ticks += 1

    def endpoints(self):
        yield Output("x", float, "x", 20, self.x)
        yield Output("ticks", int, "ticks", 7, lambda _: self.ticks)
        yield Output("serial", str, "serial", None, lambda _: "A-1")
        yield Output("fan", LaserScan, "fan", 10, self.fan)
        yield Output("heat", Temperature, "heat", 5, self.heat)
        yield Output("picture", Image, "picture", 3, self.picture)

    def x(self, state):
        error = self.noise.at(state.step).normal(0, self.config.stddev)
        return state.pose(self.frame).position[0] + error

    def fan(self, state):
        ranges = np.float32([1 + self.ticks, np.inf, 2])
        return LaserScan(state.stamp, "base_link", 0, np.pi / 2, 0.1, 0.1, 1000, ranges)

    def heat(self, state):
        return Temperature(state.stamp, "base_link", 20 + self.ticks / 100)

    def picture(self, state):
        pixels = np.full((2, 3, 3), self.ticks % 256, np.uint8)
        return Image(state.stamp, "base_link", "rgb8", pixels)


class Awkward(Component):
    def endpoints(self):
        yield Output("broken", float, "broken", 10, lambda state: 1 / (state.step // 250))
        yield Output("things", set, "things", 10, lambda _: {1})
        yield Output("table", dict, "table", 10, lambda _: {"a": (1, b"\xff"), 2: [None]})
        yield Output("private", float, "private", 10, lambda _: 1.0, recorded=False)


class Battery(Component):
    """Publishes classes of ROS's own, of which the second is in no standard list."""

    def endpoints(self):
        from sensor_msgs.msg import BatteryState
        from simulation_interfaces.msg import NamedPose

        def battery(state):
            message = BatteryState(voltage=12.5, cell_voltage=[4.0, 4.25], present=True)
            message.header.frame_id, message.header.stamp.sec = "base_link", state.stamp // 10**9
            return message

        yield Output("battery", BatteryState, "battery", 2, battery)
        yield Output("dock", NamedPose, "dock", 2, lambda _: NamedPose(name="a", tags=["b", "c"]))


@declare("simulation_interfaces/action/SimulateSteps")
@dataclass
class Count:
    steps: int


class Counter(Component):
    """Counts to a goal, by one in each tenth of a second. It cannot get past 12."""

    def reset(self, state):
        self.count, self.busy = 0, False

    def endpoints(self):
        yield Output("busy", bool, "busy", 10, lambda _: self.busy)
        yield Input("start_at", int, "start_at", self.start_at)
        yield Service("clear", Trigger, "clear", self.clear)
        yield Action("count", Count, "count", self.accept, rate_hz=10)

    def start_at(self, state, number):
        self.count = number

    def clear(self, state, request):
        if self.busy:
            raise InputError("it is counting")
        before, self.count = self.count, 0
        return Answer(True, f"it was {before}")

    def accept(self, state, goal):
        if not goal.steps:
            raise InputError("there is nothing to count")
        return self.run(state, goal.steps)

    def run(self, state, steps):
        self.busy = True
        try:
            while self.count < steps:
                state = yield {"completed_steps": self.count}
                self.count += 1
                if self.count > 12:
                    raise AbortError("it lost count", {"result": {"result": 4}})
            return {"result": {"result": 1, "error_message": f"{state.stamp / 1e9:g} s"}}
        finally:
            self.busy = False


class Native(Component):
    """Its service and its action are classes of ROS's own."""

    def endpoints(self):
        from simulation_interfaces.action import SimulateSteps
        from simulation_interfaces.srv import GetEntities

        def reply(state, request):
            return GetEntities.Response(entities=[request.filters.filter.upper()])

        def look(state, goal):
            yield
            result = SimulateSteps.Result()
            result.result.error_message = str(goal.steps)
            return result

        yield Service("shout", GetEntities, "shout", reply)
        yield Action("look", SimulateSteps, "look", look)


@declare("sensor_msgs/msg/NavSatFix")
@dataclass
class Fix(Stamped):
    frame: str
    latitude: float
    position_covariance: np.ndarray
    altitude: float | None = None


@dataclass
class Sightings:
    distances: list[float]
    counts: np.ndarray


class Gps(Component):
    """Its fix has no altitude until 0.5 s, and it sees one more satellite in each half second."""

    def endpoints(self):
        yield Output("fix", Fix, "fix", 5, self.fix)
        yield Output("sightings", Sightings, "sightings", 5, self.sightings)

    def fix(self, state):
        altitude = 115.0 if state.step >= 250 else None
        return Fix(state.stamp, "base_link", 48.0000123, np.diag([1.0, 2, 3]), altitude)

    def sightings(self, state):
        return Sightings([2e7] * (state.step // 250), np.array([1, 2]))


@declare("sensor_msgs/msg/Temperature")
@dataclass
class Misspelt(Stamped):
    temprature: float


@dataclass
class Flat:
    def hits(self):
        return np.zeros((3, 2))


class Mistaken(Component):
    """Each endpoint has a mistake that a newcomer makes."""

    def describe(self):
        return {"kind": "mistaken"}

    def endpoints(self):
        yield Output("nothing", float, "nothing", 10, lambda _: None)
        yield Output("truthy", bool, "truthy", 10, lambda _: ["a contact"])
        yield Output("bare", Temperature, "bare", 10, lambda _: 21.5)
        yield Output(
            "seconds", Temperature, "seconds", 10, lambda s: Temperature(s.data.time, "", 1)
        )
        yield Output("misspelt", Misspelt, "misspelt", 10, lambda s: Misspelt(s.stamp, 1))
        yield Output("flat", Flat, "flat", 10, lambda _: Flat())
        yield Output("table", np.ndarray, "table", 10, lambda _: np.zeros(2, [("x", float)]))
        yield Action("no_yield", float, "no_yield", lambda _, goal: goal)
        yield Action("divide", float, "divide", self.divide)
        yield Action("wrong_fields", Count, "wrong_fields", self.wrong_fields)

    def divide(self, state, number):
        yield
        return 1 / number

    def wrong_fields(self, state, goal):
        for _ in range(goal.steps):
            yield {"completed": 1}
        return {"outcome": 1}
