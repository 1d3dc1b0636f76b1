"""Saying why a scenario failed: what timed out, and what was being waited for."""

import linecache
import os
from typing import Any

from py_trees.common import Status
from py_trees.decorators import Decorator
from scenario_execution.clock_behaviors import ClockTimeout

from scenario_execution_roqsim.action_base import Action
from scenario_execution_roqsim.actions import FailOnCollision

_MOST_NAMED = 5


class Explanation:
    """Watches how each node of a tree stops, which costs nothing while they run."""

    def __init__(self, root: Any, runner: Any) -> None:
        self._runner, self._tick = runner, -1
        self._cancelled: list[Any] = []
        self._failed: list[Any] = []
        for node in root.iterate():
            self._watch(node)

    def _watch(self, node: Any) -> None:
        stop = node.stop

        def record_and_stop(status: Status = Status.INVALID) -> None:
            self._stopped(node, status)
            stop(status)

        node.stop = record_and_stop

    def _stopped(self, node: Any, status: Status) -> None:
        if (tick := self._runner.behaviour_tree.count) != self._tick:
            self._tick, self._cancelled, self._failed = tick, [], []
        if isinstance(node, Decorator):
            if status == Status.FAILURE and node.decorated.status != Status.FAILURE:
                self._failed.append(node)
        elif node.children:
            return
        elif status == (Status.SUCCESS if node.name == "emit fail" else Status.FAILURE):
            if not isinstance(node, Action):  # Our own actions report their reasons themselves.
                self._failed.append(node)
        elif status == Status.INVALID and node.status == Status.RUNNING:
            self._cancelled.append(node)

    @property
    def timed_out(self) -> bool:
        return any(isinstance(node, ClockTimeout) for node in self._failed)

    def text(self) -> str:
        """Explains the last tick in which a node stopped. Empty if no node failed in that tick."""
        causes = "; ".join(dict.fromkeys(map(_cause, self._failed)))
        waiting = [
            _source(node) for node in self._cancelled if not isinstance(node, FailOnCollision)
        ]
        if causes and waiting:
            return f"{causes}, waiting for {' and '.join(waiting[:_MOST_NAMED])}"
        return causes


def _cause(node: Any) -> str:
    if isinstance(node, ClockTimeout):
        return f"timed out after {node._duration:g} s"
    return f"{_source(node)}: {node.feedback_message}" if node.feedback_message else _source(node)


def _source(node: Any) -> str:
    """The node's first line in the scenario file."""
    file, line, _ = getattr(node, "osc_source", ("", 0, 0))
    text = linecache.getline(file or "", line or 0).strip().removeprefix("do ")
    text = text.removesuffix(" with:").removeprefix("wait ")
    return f"{text} ({os.path.basename(file)}:{line})" if text else str(node.name)
