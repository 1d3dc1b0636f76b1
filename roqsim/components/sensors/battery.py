"""A battery with a constant load, and a voltage that falls linearly with its charge."""

import math
from collections.abc import Iterator, Sequence
from typing import Self

import mujoco
import numpy as np
from pydantic import model_validator

from roqsim.core.component import Component, ProducerConfig
from roqsim.core.component_info import ComponentInfo
from roqsim.core.config import NonNegative, Positive, Rate, key
from roqsim.core.endpoints import Endpoint, Output, Service
from roqsim.core.scope import Scope
from roqsim.core.servos import servo
from roqsim.messages import Answer, BatteryState
from roqsim.physics import custom_data
from roqsim.physics.state import State

_HOUR = 3600.0
_LEAST_VOLTAGE = 1e-3
# A motor has been commanded once its target is this far from the first one, in its joint's units.
_COMMANDED = 0.02


class BatteryConfig(ProducerConfig):
    capacity: Positive = key(..., "Charge when it is full, Ah.")
    initial_charge: NonNegative | None = key(None, "Charge at the start, Ah; full by default.")
    voltage: Positive = key(12.0, "Voltage when it is full and has no load, V.")
    voltage_drop: float = key(0.0, "By how much that is lower when it is empty, V.")
    resistance: NonNegative = key(0.0, "Internal resistance, Ω.")
    power_load: NonNegative = key(0.0, "What the robot draws, whatever its motors do, W.")
    smooth_current_tau: NonNegative = key(0.0, "Time constant with which the current follows, s.")
    start_draining: bool = key(True, "If false, the load starts at the first command to a motor.")
    charging_time: Positive | None = key(
        None, "Hours from empty to full with no load. It adds the service `NAME/charge`."
    )
    charge_limit: float = key(1.0, "Share of the capacity at which charging stops.", gt=0, le=1)
    discharge_positive: bool = key(False, "Report the current with the opposite of ROS's sign.")
    percent: bool = key(False, "Report `percentage` up to 100, where ROS has 1.")
    rate_hz: Rate = key(10.0, "Messages per simulated second.")

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if (self.initial_charge or 0) > self.capacity:
            raise ValueError("`initial_charge` must not be above `capacity`")
        if self.voltage_drop > self.voltage:
            raise ValueError("`voltage_drop` must not be above `voltage`")
        return self


class Battery(Component[BatteryConfig]):
    """Reports on `battery_state`. While it is empty, the robot's motors only resist motion.

    A base then stops and an arm sinks, but the sensors go on working.
    """

    config_type = BatteryConfig
    needs_entity = True
    control_rate_hz = 10.0

    def bind(self, scope: Scope) -> None:
        model, actuators = scope.model, scope.ids("actuator")
        self._frame_id = scope.frame_id(scope.frame().body)
        self._actuators = list(actuators.values())
        servos = [servo(scope, name) for name in actuators]
        self._controls = [each.ctrl for each in servos]
        self._scales = np.array([each.scale for each in servos])
        # A base with no wheels moves at the speed in these controls, whatever its actuators exert.
        firsts = [
            actuator
            for actuator in self._actuators
            if custom_data.read(model, model.actuator(actuator).name, "traction")
        ]
        traction = [first + axis for first in firsts for axis in range(3)]
        self._traction = model.actuator_ctrladr[traction]
        self._motors = [actuator for actuator in self._actuators if actuator not in traction]

    def describe(self) -> ComponentInfo:
        return ComponentInfo("battery", facts={"Capacity": f"{self.config.capacity:g} Ah"})

    def endpoints(self) -> Iterator[Endpoint]:
        yield Output(
            "battery_state", BatteryState, "battery_state", self.config.rate_hz, self._read
        )
        yield Service("drain", bool, f"{self.label}/drain", self._switch_load)
        if self.config.charging_time:
            yield Service("charge", bool, f"{self.label}/charge", self._switch_charger)

    def reset(self, state: State) -> None:
        config = self.config
        self._charge = config.capacity if config.initial_charge is None else config.initial_charge
        self._step, self._current = state.step, 0.0  # The current is positive while it discharges.
        self._draining, self._charging, self._off = config.start_draining, False, False
        self._idle = None if self._draining else state.data.ctrl[self._controls]

    def memory(self) -> Sequence[float]:
        return self._step, self._charge, self._current, self._draining, self._charging

    def recall(self, memory: Sequence[float]) -> None:
        step, self._charge, self._current, draining, charging = memory
        self._step, self._draining, self._charging = int(step), bool(draining), bool(charging)

    def control(self, state: State, dt: float) -> None:
        self._commit(state)
        if self._idle is not None:
            moved = (state.data.ctrl[self._controls] - self._idle) / self._scales
            if (abs(moved) > _COMMANDED).any():
                self._draining, self._idle = True, None
        if self._off != (empty := self._charge <= 0):
            self._off = empty
            state.adjust(self, self._cut_motors if empty and self._motors else None)
        if empty and len(self._traction):
            state.before_each_step(self, self._stop_traction, dt)

    def _cut_motors(self, model: mujoco.MjModel) -> None:
        """A servo keeps its damping. Without that, frictionless wheels would roll on for ever."""
        model.actuator_gainprm[self._motors] = 0.0
        model.actuator_biasprm[self._motors, :2] = 0.0

    def _stop_traction(self, state: State) -> None:
        state.data.ctrl[self._traction] = 0.0

    def _switch_load(self, state: State, on: bool) -> Answer:
        self._commit(state)
        self._draining, self._idle = on, None
        return Answer(True, "draining" if on else "not draining")

    def _switch_charger(self, state: State, on: bool) -> Answer:
        self._commit(state)
        self._charging = on
        return Answer(True, "charging" if on else "not charging")

    def _commit(self, state: State) -> None:
        (self._charge, self._current), self._step = self._now(state), state.step

    def _now(self, state: State) -> tuple[float, float]:
        """The charge and the current, carried on from the last tick."""
        config, seconds = self.config, max(state.step - self._step, 0) * state.model.opt.timestep
        tau, demand = config.smooth_current_tau, self._demand()
        left = math.exp(-seconds / tau) if tau else 0.0
        drawn = demand * seconds + (self._current - demand) * tau * (1 - left)
        charge = self._charge - drawn / _HOUR
        current = demand + (self._current - demand) * left
        if charge <= 0 and current > 0:
            return 0.0, 0.0
        return max(0.0, min(charge, max(self._charge, self._limit))), current

    @property
    def _limit(self) -> float:
        return self.config.capacity * self.config.charge_limit

    def _demand(self) -> float:
        """The current at which the load gets its power, or else as much power as the battery has."""
        config, source = self.config, self._open_circuit(self._charge)
        load, resistance = config.power_load * self._draining, config.resistance
        supply = config.capacity / config.charging_time if config.charging_time else 0.0
        if not self._charging:
            supply = 0.0
        elif self._charge >= self._limit and load / source <= supply:
            return 0.0  # The charger feeds the load.
        source += resistance * supply
        if (square := source**2 - 4 * resistance * load) < 0:
            return source / (2 * resistance) - supply
        return 2 * load / (source + math.sqrt(square)) - supply

    def _open_circuit(self, charge: float) -> float:
        config = self.config
        voltage = config.voltage - config.voltage_drop * (1 - charge / config.capacity)
        return max(voltage, _LEAST_VOLTAGE)

    def _read(self, state: State) -> BatteryState:
        config, (charge, current) = self.config, self._now(state)
        if self._charging and charge < self._limit:
            status = BatteryState.CHARGING
        elif self._draining and not self._charging:
            status = BatteryState.DISCHARGING
        else:
            status = BatteryState.FULL if charge >= self._limit else BatteryState.NOT_CHARGING
        return BatteryState(
            state.stamp,
            self._frame_id,
            self._open_circuit(charge) - config.resistance * current,
            current if config.discharge_positive else 0.0 - current,
            charge,
            config.capacity,
            charge / config.capacity * (100 if config.percent else 1),
            status,
        )
