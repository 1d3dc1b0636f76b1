"""A real bridge process, and a client that reaches it over DDS."""

import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import rclpy
from rclpy.action import ActionClient
from rclpy.event_handler import PublisherEventCallbacks
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from simulation_interfaces import srv
from simulation_interfaces.msg import Result, SimulationState

from roqsim.inputs.packages import own_share

from support import domains

PATIENCE = 30.0
BRIDGE = [sys.executable, "-m", "roqsim_ros_bridge.run_bridge"]
RELIABLE = QoSProfile(depth=1000)
BEST_EFFORT = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def seconds(stamp):
    return stamp.sec + stamp.nanosec / 1e9


def snake(name):
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


def as_installed(folder):
    """An environment with the package laid out as colcon would. An editable install has no share."""
    prefix, package = folder / "install", "roqsim_ros_bridge"
    (index := prefix / "share/ament_index/resource_index/packages").mkdir(parents=True)
    (index / package).touch()
    shutil.copytree(own_share() / "launch", prefix / "share" / package / "launch")
    shutil.copytree(Path(__file__).parents[2] / "scripts", prefix / "lib" / package)
    (prefix / "bin").symlink_to(Path(sys.executable).parent)
    path = os.pathsep.join([str(prefix), os.environ.get("AMENT_PREFIX_PATH", "")])
    return os.environ | {"AMENT_PREFIX_PATH": path}


class Remote:
    """Starts `command` on a DDS domain of its own. `log` collects what it prints."""

    def __init__(self, command, cwd=None, env=None):
        self.domain, self._claim = domains.claim()
        self.env = (env or os.environ) | {"ROS_DOMAIN_ID": str(self.domain)}
        self.log = []
        self._news = threading.Condition()
        self._clients = {}
        self.process = subprocess.Popen(
            list(map(str, command)),
            cwd=cwd,
            env=self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        self._context = rclpy.Context()
        rclpy.init(
            args=[],
            context=self._context,
            domain_id=self.domain,
            signal_handler_options=SignalHandlerOptions.NO,
        )
        self.node = rclpy.create_node("client", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._spinning = True
        self._threads = [
            threading.Thread(target=job, daemon=True) for job in (self._read, self._spin)
        ]
        for thread in self._threads:
            thread.start()

    def close(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGINT)
        try:
            self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            self._spinning = False
            self._executor.wake()
            for thread in self._threads:
                thread.join(PATIENCE)
            self.node.destroy_node()
            for action in list(self.node.waitables):
                action.destroy()
            self._context.try_shutdown()
            self._claim.close()
        assert "Traceback" not in self.output, self.output

    def _read(self):
        with self.process.stdout:
            for line in self.process.stdout:
                self.collect(self.log, line)

    def _spin(self):
        while self._spinning:
            try:
                self._executor.spin_once(0.5)
            except rclpy.exceptions.InvalidHandle:  # A test destroyed a subscription.
                continue

    def collect(self, inbox, item):
        with self._news:
            inbox.append(item)
            self._news.notify_all()

    @property
    def output(self):
        return "".join(self.log)

    def until(self, condition, meanwhile=lambda: None):
        """The first true value of `condition`. The ROS graph gives no news, so it is polled too."""
        deadline = time.monotonic() + PATIENCE
        while not (value := condition()):
            assert time.monotonic() < deadline, f"gave up waiting; the log has:\n{self.output}"
            meanwhile()
            with self._news:
                self._news.wait(0.02)
        return value

    def logs(self, text):
        return self.until(lambda: next((line for line in self.log if text in line), None))

    def result(self, future):
        future.add_done_callback(lambda _: self.collect([], None))
        self.until(future.done)
        return future.result()

    def begin(self, service, request=None, at=None, **fields):
        """Call a service without waiting. `service` is a type, or the name of a standard one."""
        kind = getattr(srv, service) if isinstance(service, str) else service
        name = at or snake(kind.__name__)
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, name, qos_profile=RELIABLE)
        self.until(self._clients[name].service_is_ready)
        return self._clients[name].call_async(request or kind.Request(**fields))

    def action(self, kind, name, **options):
        """A client that is ready. The executor makes it, or it could meet it half-made and die."""
        make = partial(ActionClient, self.node, kind, name, **options)
        client = self.result(self._executor.create_task(make))
        self.until(client.server_is_ready)
        return client

    def call(self, service, request=None, at=None, **fields):
        return self.result(self.begin(service, request, at, **fields))

    def ok(self, service, request=None, **fields):
        response = self.call(service, request, **fields)
        assert response.result.result == Result.RESULT_OK, response.result
        return response

    def code(self, service, request=None, **fields):
        result = self.call(service, request, **fields).result
        assert result.result == Result.RESULT_OK or result.error_message, "a failure says why"
        return result.result

    def set_state(self, state):
        return self.code("SetSimulationState", state=SimulationState(state=state))

    def step(self, steps):
        self.ok("StepSimulation", steps=steps)

    def truth(self, entity="robot"):
        return self.ok("GetEntityState", entity=entity).state

    def now(self):
        return seconds(self.truth("world").header.stamp)

    def topics(self):
        return dict(self.node.get_topic_names_and_types())

    def listen(self, topic, kind, qos=RELIABLE):
        """A list that fills with the topic's messages."""
        inbox = []
        self.node.create_subscription(
            kind, topic, lambda message: self.collect(inbox, message), qos
        )
        return inbox

    def step_until(self, condition, steps=50):
        return self.until(condition, meanwhile=lambda: self.step(steps))

    def publisher(self, topic, kind, qos=RELIABLE):
        # Event handlers would keep the topic, and so its type, alive after the publisher.
        events = PublisherEventCallbacks(use_default_callbacks=False)
        publisher = self.node.create_publisher(kind, topic, qos, event_callbacks=events)
        self.until(publisher.get_subscription_count)
        return publisher

    def at(self, inbox, time):
        """The message with that stamp."""
        return self.until(
            lambda: next((m for m in inbox if abs(seconds(m.header.stamp) - time) < 1e-9), None)
        )


def xyz(vector):
    return np.array([vector.x, vector.y, vector.z])


def yaw(quaternion):
    return 2 * np.arctan2(quaternion.z, quaternion.w)


def matrix(transform):
    q = transform.rotation
    v, result = np.array([q.x, q.y, q.z]), np.eye(4)
    cross = np.cross(np.eye(3), v)
    result[:3, :3] += 2 * q.w * cross + 2 * cross @ cross
    result[:3, 3] = xyz(transform.translation)
    return result


def lookup(static, moving, target, source, stamp):
    """The 4 x 4 pose of `source` in its ancestor `target`, from transforms of exactly that stamp."""
    edges = {t.child_frame_id: t for message in static for t in message.transforms}
    edges |= {t.child_frame_id: t for m in moving for t in m.transforms if t.header.stamp == stamp}
    pose = np.eye(4)
    while source != target:
        if source not in edges:
            return None
        pose, source = matrix(edges[source].transform) @ pose, edges[source].header.frame_id
    return [pose]
