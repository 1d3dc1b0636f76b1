"""The mirrored scene for RViz.

Rigid shapes are sent once, each locked to a TF frame of its body, so a mesh that moves costs no more
than a transform. Nothing is computed while the topic has no subscriber.
"""

import math
import time
from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from roqsim.export import solids
from roqsim.geometry import Pose
from roqsim.messages import Transform, Transforms, cdr
from roqsim.stream import Mirror
from roqsim.stream.mirror import mirror_model
from roqsim.stream.mirror.geoms import UNSEEN
from roqsim.stream.protocol.appearance import as_color
from roqsim.world.config.ros_settings import BridgeSettings
from roqsim_ros_bridge.tcp.parameters import TcpParameters
from roqsim_ros_bridge.topics import to_ros
from roqsim_ros_bridge.topics.publishers import create_publisher

# Wall seconds after which the shapes are sent again, for an RViz that was reset.
_REFRESH = 10.0
# Metres: the size of the box that is drawn for an infinite ground plane.
_GROUND = (100.0, 100.0, 0.01)


class SceneMarkers:
    def __init__(self, node: Any, mirror: Mirror, parameters: TcpParameters) -> None:
        root = f"{parameters.namespace}/".lstrip("/")
        self._mirror = mirror
        self._markers = create_publisher(node, MarkerArray, f"{root}scene_markers", 10)
        self._tf = create_publisher(node, TFMessage, f"{root}tf", 100)
        self._world = parameters.odom_frame
        self._renamed = BridgeSettings(frame_prefix=parameters.frame_prefix).renaming()
        self._encode = cdr.transforms_encoder(self._renamed)
        self._period = 1 / parameters.marker_rate_hz
        self._due = self._resend_at = 0.0
        self._subscribers = self._generation = 0
        self._frames: dict[int, str] = {}
        self._shapes: Any = None

    def update(self) -> None:
        before, self._subscribers = self._subscribers, self._markers.get_subscription_count()
        now, state = time.monotonic(), self._mirror.state
        if self._subscribers > before:
            self._resend_at = 0.0
        if not self._subscribers or now < self._due:
            return
        self._due = now + self._period
        if self._generation != self._mirror.generation:
            self._generation, self._resend_at = self._mirror.generation, 0.0
            self._build_rigid_markers(state.model)
        poses = [Transform(self._world, f, state.body_pose(b)) for b, f in self._frames.items()]
        self._tf.publish(self._encode(Transforms(state.stamp, poses)))
        if now >= self._resend_at:
            self._resend_at = now + _REFRESH
            self._markers.publish(self._shapes)
        if deformable := list(self._deformable_markers()):
            self._markers.publish(MarkerArray(markers=deformable))

    def _build_rigid_markers(self, model: mujoco.MjModel) -> None:
        markers, self._frames = [Marker(action=Marker.DELETEALL)], {}
        for geom in np.flatnonzero(model.geom_group != UNSEEN).tolist():
            body = int(model.geom_bodyid[geom])
            name = model.body(body).name or f"instances/{body}"
            frame = self._frames[body] = f"scene/{name}"
            for kind, scale, height, corners in _pieces(model, geom):
                marker = self._marker(frame, name.partition("/")[0], kind, model.geom_rgba[geom])
                marker.id, marker.frame_locked = len(markers), True
                marker.pose = to_ros.pose(
                    solids.offset(model, "geom", geom) @ Pose.at(0, 0, height)
                )
                marker.scale, marker.points = to_ros.vector(scale), _points(corners)
                markers.append(marker)
        self._shapes = MarkerArray(markers=markers)

    def _deformable_markers(self) -> Iterator[Any]:
        mirror = self._mirror
        for name in mirror.tags:
            item = mirror.find(name)
            color = item.instances.colors[0] if item.instances else None
            if mirror_model.is_strand(item) and len(
                rows := mirror_model.strand_rows(item, mirror.frame)
            ):
                kind, points, width = Marker.LINE_LIST, mirror_model.strand_ends(rows), rows[0, 1]
            elif mirror_model.is_cloth(item) and (mesh := item.parts[0].mesh):
                kind, points, width = Marker.TRIANGLE_LIST, mesh.vertices[mesh.triangles], 1.0
            else:
                continue
            color = as_color(item.parts[0].appearance) if color is None else color
            marker = self._marker(self._world, name, kind, color)
            marker.scale, marker.points = to_ros.vector([width] * 3), _points(points)
            yield marker

    def _marker(self, frame: str, namespace: str, kind: int, rgba: Any) -> Any:
        """With no stamp, RViz uses the newest transform."""
        r, g, b, a = map(float, rgba)
        marker = Marker(ns=namespace, type=kind, color=ColorRGBA(r=r, g=g, b=b, a=a))
        marker.header.frame_id = self._renamed(frame)
        return marker


def _pieces(model: mujoco.MjModel, geom: int) -> Iterator[tuple[int, Any, float, Any]]:
    """For each marker of a geom: its type, its scale, its place along z, and its corners."""
    kind, size = solids.type_name(model, geom), 2 * model.geom_size[geom]
    width, length = size[:2]
    if kind == "plane":
        yield Marker.CUBE, _GROUND, -_GROUND[2] / 2, ()
    elif kind == "box":
        yield Marker.CUBE, size, 0.0, ()
    elif kind == "sphere":
        yield Marker.SPHERE, [width] * 3, 0.0, ()
    elif kind in ("cylinder", "capsule"):
        yield Marker.CYLINDER, (width, width, length), 0.0, ()
        for side in (-1, 1) if kind == "capsule" else ():
            yield Marker.SPHERE, [width] * 3, math.copysign(length / 2, side), ()
    else:
        vertices, faces = solids.triangles(model, geom)
        yield Marker.TRIANGLE_LIST, (1, 1, 1), 0.0, vertices[faces]


def _points(corners: Any) -> list[Any]:
    rows = np.array(corners, float).reshape(-1, 3).tolist()
    return [Point(x=x, y=y, z=z) for x, y, z in rows]
