"""A system that runs inside Gazebo, on Gazebo's Python. It commands the bases and logs their poses.

Gazebo delivers a message on another thread, so the simulation waits for it. That makes a command
land on the same step in every run.
"""

import importlib
import json
import pkgutil
import time
from pathlib import Path
from types import ModuleType
from typing import Any

_DELIVERY = 0.2  # s


def _library(name: str, module: str = "") -> ModuleType:
    """Up to Gazebo Ionic, a library's name ends in its version."""
    found = [m.name for m in pkgutil.iter_modules(importlib.import_module("gz").__path__)]
    versions = (each for each in found if each.rstrip("0123456789") == name)
    newest = max(versions, key=lambda each: (len(each), each), default=name)
    return importlib.import_module(f"gz.{newest}{module}")


class Driver:
    def configure(self, entity: int, sdf: Any, ecm: Any, events: Any) -> None:
        self._sim, self._world = _library("sim"), entity
        self._twist = _library("msgs", ".twist_pb2").Twist
        self._plan = json.loads(Path("plan.json").read_text())
        self._node = _library("transport").Node()
        self._publishers = [
            self._node.advertise(f"/model/{base}/cmd_vel", self._twist)
            for base in self._plan["links"]
        ]
        self._command = [0.0, 0.0, 0.0]
        self._links: dict[tuple[str, str], Any] = {}
        self._poses: dict[str, list[list[list[float]]]] = {base: [] for base in self._plan["links"]}

    def pre_update(self, info: Any, ecm: Any) -> None:
        if info.paused:
            return
        step = info.iterations - 1
        for base, links in self._plan["links"].items():
            self._poses[base].append([self._pose(ecm, base, link) for link in links])
        if step == len(self._plan["commands"]):
            Path("poses.json").write_text(json.dumps(self._poses))
        elif (command := self._plan["commands"][step]) != self._command:
            message, self._command = self._twist(), command
            message.linear.x, message.linear.y, message.angular.z = command
            for publisher in self._publishers:
                publisher.publish(message)
            time.sleep(_DELIVERY)

    def _pose(self, ecm: Any, base: str, link: str) -> list[float]:
        if (base, link) not in self._links:
            model = self._sim.Model(self._sim.World(self._world).model_by_name(ecm, base))
            self._links[base, link] = self._sim.Link(model.link_by_name(ecm, link))
        pose = self._links[base, link].world_pose(ecm)
        turn = pose.rot()
        return [pose.x(), pose.y(), pose.z(), turn.w(), turn.x(), turn.y(), turn.z()]


def get_system() -> Driver:
    _library("math")  # For the type of a pose.
    return Driver()
