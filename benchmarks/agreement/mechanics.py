"""What a base does by the laws of rigid bodies and Coulomb friction, from the numbers in its URDF.

Neither simulator has a part in this. A motor holds its speed exactly until it reaches its effort
limit, and a tyre bears on the middle of its tread. None means that there is no simple answer.
"""

import math
from xml.etree import ElementTree

import numpy as np

from benchmarks.agreement.trials import DRIVE, GRAVITY, PARKED, SETTLE, STEADY, Array, Trial, urdf

# The share of its steady value at which a speed has been reached.
RISEN = 0.9
_INSTANT = 1e-4  # s, the step of the two equations that have to be integrated.


def _numbers(element: ElementTree.Element, path: str, attribute: str) -> Array:
    found = element.find(path)
    return np.array(("0 0 0" if found is None else found.attrib[attribute]).split(), np.float64)


class Mechanics:
    """It relies on what the bases have in common: no frame is turned, and the wheels are alike."""

    def __init__(self, base: str, trial: Trial) -> None:
        robot = ElementTree.fromstring(urdf(base))
        self._trial = trial
        self._places = self._link_places(robot)
        self._weigh(robot)
        names = [
            e.text or "" for e in robot.iterfind("gazebo/plugin/*") if e.tag.endswith("_joint")
        ]
        wheel = names[0].removesuffix("_joint")
        self._wheels = np.array([self._places[name.removesuffix("_joint")] for name in names])
        self._axle = float(self._wheels[:, 0].mean())
        self._half_track, self._radius = abs(float(self._wheels[0, 1])), float(self._wheels[0, 2])
        self._rollers = robot.find("gazebo/plugin/wheelbase") is not None
        self.skids = len(names) > 2 and not self._rollers
        surface = f"gazebo[@reference='{wheel}']"
        self._mu = float(robot.findtext(f"{surface}/mu1") or robot.findtext(f"{surface}//mu", "1"))
        effort = _numbers(robot, f"joint[@name='{names[0]}']/limit", "effort")[0]
        spin = _numbers(robot, f"link[@name='{wheel}']/inertial/inertia", "iyy")[0]
        # Of all the motors at the rim, and of all their wheels' spin as a mass.
        self._force = float(len(names) * effort / self._radius)
        self._spin_mass = float(len(names) * spin / self._radius**2)
        either = robot.findtext("gazebo/plugin/max_acceleration", "inf")
        self._limit, self._turn_limit = (
            float(robot.findtext(f"gazebo/plugin/max_{axis}_acceleration", either))
            for axis in ("linear", "angular")
        )

    @staticmethod
    def _link_places(robot: ElementTree.Element) -> dict[str, Array]:
        joints = {j.findall("child")[0].attrib["link"]: j for j in robot.iterfind("joint")}

        def place(link: str) -> Array:
            if (joint := joints.get(link)) is None:
                return np.zeros(3)
            parent = joint.findall("parent")[0].attrib["link"]
            return place(parent) + _numbers(joint, "origin", "xyz")

        return {link.attrib["name"]: place(link.attrib["name"]) for link in robot.iterfind("link")}

    def _weigh(self, robot: ElementTree.Element) -> None:
        """The mass, its centre, and the moments of inertia about that."""
        links = robot.findall("link")
        masses = np.array([_numbers(link, "inertial/mass", "value")[0] for link in links])
        centres = np.array(
            [self._places[k.attrib["name"]] + _numbers(k, "inertial/origin", "xyz") for k in links]
        )
        self._mass, self._centre = float(masses.sum()), masses @ centres / masses.sum()
        x, y, z = masses @ (centres - self._centre) ** 2
        pitch, yaw = (
            sum(_numbers(link, "inertial/inertia", moment)[0] for link in links)
            for moment in ("iyy", "izz")
        )
        self._pitch_inertia, self._yaw_inertia = float(pitch + x + z), float(yaw + x + y)

    def _acceleration(self, sign: int) -> float:
        """The most that the drive, the motors and the tyres allow, ahead (1) or in braking (-1)."""
        motors = self._force / (self._mass + self._spin_mass)
        return min(self._limit, motors, self._grip(sign))

    def _grip(self, sign: int) -> float:
        if "drawbar" in self._places:  # Two bodies, whose drive asks for far less than they have.
            return math.inf
        mu = self._mu / math.sqrt(2) if self._rollers else self._mu
        if len(self._wheels) > 2:
            return mu * GRAVITY
        behind, height = self._axle - self._centre[0], self._centre[2]
        if self._tips(sign):  # The axle bears it all, and the pitching carries base_link back.
            lever = mu * height - behind
            load = GRAVITY / (1 - self._mass * behind * lever / self._pitch_inertia)
            return float(load * (mu + height * self._mass * lever / self._pitch_inertia))
        return float(mu * GRAVITY * self._driven_share() / (1 + sign * mu * height / self._span()))

    def _span(self) -> float:
        """From the axle back to the caster."""
        return float(self._axle - min(place[0] for place in self._places.values()))

    def _driven_share(self) -> float:
        """Of the weight, at rest."""
        if len(self._wheels) > 2:
            return 1.0
        return float(1 - (self._axle - self._centre[0]) / self._span())

    def _tips(self, sign: int) -> bool:
        """Whether the tyres slide, and that lifts the caster."""
        if len(self._wheels) > 2 or min(self._limit, self._force / self._mass) < self._mu * GRAVITY:
            return False
        return bool(-sign * self._mu * self._centre[2] > self._axle - self._centre[0])

    def _slide(self) -> float:
        """The acceleration down the ramp of a base whose tyres or motors cannot hold it."""
        pull, press = (GRAVITY * part(self._trial.slope) for part in (math.sin, math.cos))
        motors = (self._mass * pull - self._force) / (self._mass + self._spin_mass)
        return max(pull - self._mu * press, motors, 0.0)

    def _scrub(self, rate: float, command: float, drift: float = 0.0) -> tuple[float, float]:
        """The force to the left and the moment of sliding tyres, whose friction opposes their slip.

        Each has the same load. `drift` is the speed of the centre of mass to the left.
        """
        ahead = self._wheels[:, 0] - self._centre[0]
        along, across = self._half_track * (command - rate), drift + ahead * rate
        friction = self._mu * self._mass * GRAVITY * self._driven_share()
        each = friction / np.hypot(along, across).clip(1e-12)
        moments = each * (self._half_track * along - ahead * across)
        return -float((each * across).mean()), float(moments.mean())

    def speed(self) -> float:
        if slide := self._slide():
            return -slide * (SETTLE + DRIVE - STEADY / 2)
        return self._trial.command[0]

    def peak_speed(self) -> float:
        return -slide * SETTLE if (slide := self._slide()) else self._trial.command[0]

    def creep(self) -> float:
        """In mm/min."""
        return self._slide() * (SETTLE + self._trial.duration - PARKED / 2) * 6e4

    def left(self) -> float | None:
        """A skid steer drifts outwards on an arc, until its tyres give the centripetal force."""
        return None if self.skids else self._trial.command[1] - self._axle * self.turn_rate()

    def time_to_speed(self) -> float:
        return RISEN * self._trial.command[0] / self._acceleration(1)

    def stopping_distance(self) -> float:
        """In mm."""
        speed = self._trial.command[0]
        if self._tips(-1):  # The wheels lock, and their spin pitches the hull.
            speed *= 1 - self._spin_mass * self._radius * self._centre[2] / self._pitch_inertia
        return speed**2 / (2 * self._acceleration(-1)) * 1000

    def recoil(self) -> float | None:
        """A base that has tipped falls back on its caster, and the rest depends on that impact."""
        return None if self._tips(-1) else 0.0

    def turn_rate(self) -> float:
        """That at which the tyres' moments cancel. Four wheels at (±a, ±b) give b² / (a² + b²)."""
        command = self._trial.command[2]
        if not self.skids:
            return command
        low, high = 0.0, command
        while high - low > 1e-6:
            middle = (low + high) / 2
            low, high = (middle, high) if self._scrub(middle, command)[1] > 0 else (low, middle)
        return low

    def heading(self) -> float:
        """What is lost in starting is made up in stopping."""
        return self.turn_rate() * DRIVE

    def time_to_turn(self) -> float:
        command, level = self._trial.command[2], RISEN * self.turn_rate()
        inertia = self._yaw_inertia + self._mass * (self._axle - self._centre[0]) ** 2
        inertia += self._spin_mass * self._half_track**2
        most = min(self._turn_limit, self._force * self._half_track / inertia)
        if not self.skids and most * inertia < self._scrub(0.0, command)[1]:
            return float(level / most)
        time = rate = drift = 0.0
        while rate < level:
            time += _INSTANT
            force, moment = self._scrub(rate, min(self._turn_limit * time, command), drift)
            drift += force / self._mass * _INSTANT
            rate += moment / self._yaw_inertia * _INSTANT
        return time

    def hitch_angle(self) -> float:
        """At the end of the drive, for a trailer whose wheels do not slip sideways."""
        hitch = self._axle - self._places["drawbar"][0]
        length = self._places["drawbar"][0] - self._places["trailer_left"][0]
        angle = 0.0
        for time in np.arange(0, DRIVE, _INSTANT).tolist():
            speed = min(self._limit * time, self._trial.command[0])
            rate = min(self._turn_limit * time, self._trial.command[2])
            across = speed * math.sin(angle) + hitch * rate * math.cos(angle)
            angle -= (across / length + rate) * _INSTANT
        return angle
