"""The true pose, kept apart from odometry."""

from collections.abc import Iterator

from roqsim.core.component import Component, ProducerConfig
from roqsim.core.config import Rate, key
from roqsim.core.endpoints import Output
from roqsim.core.scope import WORLD_FRAME, Scope
from roqsim.geometry import conjugate
from roqsim.messages import Odometry, Transform, Transforms
from roqsim.physics.state import State

_EXACT = (0.0,) * 6


class GroundTruthPoseConfig(ProducerConfig):
    body: str | None = key(None, "Link to report; the entity's root by default.")
    frame_id: str = key(WORLD_FRAME, "Name of the world frame.", min_length=1)
    child_frame: str | None = key(None, "`MODEL_base_link_gt` by default.", min_length=1)
    rate_hz: Rate = key(30.0, "Messages per simulated second.")
    static: bool = key(False, "Publish a static transform, anew if the pose changes.")
    odometry: bool = key(True, "Publish `ground_truth` too, which has the velocity.")


class GroundTruthPose(Component[GroundTruthPoseConfig]):
    """A link's true pose, as a transform to a frame of its own and as an Odometry message."""

    config_type = GroundTruthPoseConfig
    needs_entity = True

    def bind(self, scope: Scope) -> None:
        self._frame = scope.frame(self.config.body)
        model = scope.entity.model_name if scope.entity else ""
        self._child = self.config.child_frame or f"{model}_base_link_gt"

    def endpoints(self) -> Iterator[Output]:
        config = self.config
        topic, rate = ("tf_static", None) if config.static else ("tf", config.rate_hz)
        yield Output("ground_truth_tf", Transforms, topic, rate, self._transforms, revised=True)
        if config.odometry:
            yield Output("ground_truth", Odometry, "ground_truth", config.rate_hz, self._odometry)

    def _transforms(self, state: State) -> Transforms:
        transform = Transform(self.config.frame_id, self._child, state.pose(self._frame))
        return Transforms(state.stamp, [transform])

    def _odometry(self, state: State) -> Odometry:
        pose = state.pose(self._frame)
        twist = state.twist(self._frame).rotated(conjugate(pose.orientation))
        return Odometry(state.stamp, self.config.frame_id, self._child, pose, twist, _EXACT, _EXACT)
