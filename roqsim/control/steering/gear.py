"""The positions of a base's steering joints for each steering angle."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from roqsim.control.steering.layout import Layout
from roqsim.control.steering.linkage import Linkage
from roqsim.control.steering.servos import acceleration_limit
from roqsim.core.scope import Scope
from roqsim.errors import InputError
from roqsim.physics import custom_data

_PROBE = 1e-3  # A small motion of a joint, m or rad.
_STEP = 0.02  # Between the rows of a linkage's table, rad.
_MOST_ROWS = 200


class SteeringGear:
    """`joints` are the layout's inputs, and then the other joints that were named.

    `lowest` and `highest` are the steering angles at which a joint meets its limit. `fastest` is the
    steering rate at which one meets its speed limit, and `hardest` the acceleration that all can follow.
    """

    def __init__(self, scope: Scope, layout: Layout, named: Sequence[str]) -> None:
        self._layout = layout
        self.joints = list(dict.fromkeys((*layout.inputs, *named)))
        self._table: np.ndarray | None = None
        if layout.linked:
            self._table = self._tabulate(scope)
            self.lowest, self.highest = self._table[0, [0, -1]].tolist()
        else:
            self.lowest, self.highest = self._locks(scope)
        if not self.lowest < 0 < self.highest:
            raise InputError(f"the limits of {named[0]!r} do not let the base steer both ways")
        angles = np.linspace(self.lowest, self.highest, 33)
        slopes = np.diff([self.positions(a) for a in angles], axis=0) / (angles[1] - angles[0])
        self.fastest = self.hardest = math.inf
        for name, slope in zip(layout.inputs, np.abs(slopes).max(axis=0).tolist(), strict=False):
            self.fastest = min(self.fastest, _speed_limit(scope, name) / slope)
            self.hardest = min(self.hardest, acceleration_limit(scope, name) / slope)

    def positions(self, angle: float) -> list[float]:
        """Those of `joints`."""
        if self._table is not None:
            return [float(np.interp(angle, self._table[0], row)) for row in self._table[1:]]
        pairs = zip(self._layout.kinematics.pivot_angles(angle), self._layout.knuckles, strict=True)
        return [turned / knuckle.sign for turned, knuckle in pairs]

    def _locks(self, scope: Scope) -> tuple[float, float]:
        kinematics, knuckles = self._layout.kinematics, self._layout.knuckles
        lowest, highest = -math.pi / 2, math.pi / 2
        for knuckle in knuckles:
            ends = (end * knuckle.sign for end in _range(scope, scope.id("joint", knuckle.joint)))
            low, high = (
                kinematics.angle(
                    [max(-3.0, min(end, 3.0)) if k is knuckle else None for k in knuckles]
                )
                for end in sorted(ends)
            )
            lowest, highest = max(lowest, low), min(highest, high)
        return lowest, highest

    def _tabulate(self, scope: Scope) -> np.ndarray:
        """A row of rising steering angles, and a row of positions for each of `joints`."""
        knuckles, count = self._layout.knuckles, len(self.joints)
        watched = [scope.id("joint", n) for n in (*self.joints, *(k.joint for k in knuckles))]
        linkage = Linkage(scope.model, watched[0])
        lows, highs = np.transpose([_range(scope, joint) for joint in watched])

        def angle(positions: Sequence[float] | np.ndarray) -> float:
            pairs = zip(positions[count:], knuckles, strict=True)
            return self._layout.kinematics.angle([turned * k.sign for turned, k in pairs])

        probe = [*map(angle, itertools.islice(linkage.sweep(_PROBE, watched), 2))]
        if len(probe) < 2 or abs(probe[1] - probe[0]) < 1e-3 * _PROBE:
            raise InputError(f"the links of {self.joints[0]!r} do not turn the steered wheels")
        step, rows = _STEP * _PROBE / (probe[1] - probe[0]), {}
        for way in (-1, 1):
            sweep = itertools.islice(linkage.sweep(way * step, watched), _MOST_ROWS)
            for before, after in itertools.pairwise(map(np.array, sweep)):
                rows[angle(before)] = before[:count]
                if not way * angle(before) < way * angle(after) <= math.pi / 2:
                    break
                change = after - before
                room = (after.clip(lows, highs) - before)[change != 0] / change[change != 0]
                reached = before + change * max(room.min(), 0.0)
                rows[angle(reached)] = reached[:count]
                if room.min() < 1:
                    break
        if len(rows) < 2:
            raise InputError(f"the links of {self.joints[0]!r} cannot move")
        return np.transpose([(key, *rows[key]) for key in sorted(rows)])


def _range(scope: Scope, joint: int) -> tuple[float, float]:
    low, high = scope.model.jnt_range[joint].tolist()
    return (low, high) if scope.model.jnt_limited[joint] else (-math.inf, math.inf)


def _speed_limit(scope: Scope, name: str) -> float:
    joint = scope.model.joint(scope.id("joint", name))
    return min(custom_data.read(scope.model, joint.name, "speed_limit"), default=math.inf)
