"""The TF tree below a robot's root, which robot_state_publisher would otherwise supply."""

from collections.abc import Iterator
from functools import partial

from roqsim.core.component import Component, ProducerConfig
from roqsim.core.config import Rate, key
from roqsim.core.endpoints import Output
from roqsim.core.plan import ORIGIN_LINK, FrameEdge
from roqsim.core.scope import Scope
from roqsim.geometry import Pose
from roqsim.messages import Transform, Transforms
from roqsim.physics.state import Frame, State


class LinkFramesConfig(ProducerConfig):
    rate_hz: Rate = key(20.0, "Rate of the links that move.")


class LinkFrames(Component[LinkFramesConfig]):
    """The transforms between a robot's links, and its URDF. Every robot has this component."""

    config_type = LinkFramesConfig
    needs_entity = True

    def bind(self, scope: Scope) -> None:
        links = scope.entity.links if scope.entity else ()
        edges = [(link, scope.frame(link.parent), scope.frame(link.child)) for link in links]
        self._urdf = scope.entity.urdf if scope.entity else ""
        fixed = [edge for edge in edges if edge[0].fixed]
        # No URDF has the added root, so its transforms are published even beside robot_state_publisher.
        self._static = {
            "link_tf_static": [edge for edge in fixed if edge[0].parent != ORIGIN_LINK],
            "origin_tf_static": [edge for edge in fixed if edge[0].parent == ORIGIN_LINK],
        }
        self._moving = [edge for edge in edges if not edge[0].fixed]

    def endpoints(self) -> Iterator[Output]:
        if self._urdf:
            yield Output("robot_description", str, "robot_description", None, lambda _: self._urdf)
        if self._moving:
            rate = self.config.rate_hz
            yield Output("link_tf", Transforms, "tf", rate, lambda s: _transforms(s, self._moving))
        for name, edges in self._static.items():
            if edges:
                yield Output(name, Transforms, "tf_static", None, partial(_transforms, edges=edges))


def _transforms(state: State, edges: list[tuple[FrameEdge, Frame, Frame]]) -> Transforms:
    poses: dict[str, Pose] = {}
    transforms = []
    for link, parent, child in edges:
        above = poses.get(link.parent) or poses.setdefault(link.parent, state.pose(parent))
        poses[link.child] = below = state.pose(child)
        transforms.append(Transform(link.parent, link.child, below.relative_to(above)))
    return Transforms(state.stamp, transforms)
