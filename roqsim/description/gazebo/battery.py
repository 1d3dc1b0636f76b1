"""gz's LinearBatteryPlugin."""

from roqsim.description.gazebo.plugins import Plugins
from roqsim.description.model import Description
from roqsim.description.sensors import Battery
from roqsim.description.tags import Tag, naming
from roqsim.geometry import Pose

_USUAL_VOLTAGE = 12.0
_CHARGE_LIMIT = 0.9  # Where gz stops charging.


def read_batteries(model: Plugins, description: Description) -> None:
    while plugin := model.take(r"linearbatteryplugin(system|so|$)"):
        name = plugin.text("battery_name") or "battery"
        with naming(f"battery {name!r}"):
            if (capacity := plugin.number("capacity")) <= 0:
                plugin.note_all()
                description.warnings.append(f"battery {name!r} is left out: it needs a <capacity>")
                continue
            link = next((link for link in description.links if link != "world"), "world")
            keys = _keys(plugin, capacity)
            if not keys["voltage"]:
                keys["voltage"] = _USUAL_VOLTAGE
                description.warnings.append(
                    f"battery {name!r} has {_USUAL_VOLTAGE:g} V, since it states no <voltage>"
                )
            topics = {"battery_state": "battery_state"}
            description.sensors.append(Battery(name, link, Pose(), topics=topics, keys=keys))


def _keys(plugin: Tag, capacity: float) -> dict[str, float | bool | None]:
    """With gz's defaults and its conventions for the message, which the robot's nodes expect."""
    at_start, tau = plugin.number("voltage"), plugin.number("smooth_current_tau")
    hours = plugin.optional("charging_time")
    return {
        "capacity": capacity,
        "initial_charge": max(
            0.0, min(plugin.number("initial_charge", default=capacity), capacity)
        ),
        "voltage": plugin.number("open_circuit_voltage_constant_coef") or at_start,
        "voltage_drop": -plugin.number("open_circuit_voltage_linear_coef"),
        "resistance": plugin.number("resistance"),
        "power_load": plugin.number("power_load"),
        "smooth_current_tau": tau if tau > 0 else 1.0,
        "start_draining": plugin.flag("start_draining"),
        "charging_time": hours if plugin.flag("enable_recharge") else None,
        "charge_limit": _CHARGE_LIMIT,
        "discharge_positive": not plugin.flag("invert_current_sign"),
        "percent": plugin.flag("fix_issue_225"),
    }
