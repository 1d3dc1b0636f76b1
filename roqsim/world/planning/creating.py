"""Where a spawn by `create` differs from any other, because it follows Gazebo."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from roqsim.core.commands import Spawn
from roqsim.core.config import as_ros_name
from roqsim.core.plan import ComponentPlan, EntityPlan
from roqsim.errors import InputError
from roqsim.errors.refusals import ForbiddenPathError, MissingFileError
from roqsim.geometry import Pose
from roqsim.inputs.resources import Resolver
from roqsim.inputs.suffixes import MODEL_SUFFIXES
from roqsim.world.config.gz_routes import GzEntityPlan
from roqsim.world.models import reshape
from roqsim.world.models.loading import load_model, parse_model
from roqsim.world.models.model import Model

_FRAMES = "link_frames"
# In a Gazebo project, these come from robot_state_publisher.
_WITHHELD = tuple(f"{_FRAMES}/{end}" for end in ("link_tf", "link_tf_static", "robot_description"))


@dataclass(frozen=True)
class Create(Spawn):
    """A spawn that gives the entity no namespace, and leaves its links to robot_state_publisher.

    If it has both, `text` is the content of the file `model`, as the sender has read it.
    """


def load(request: Create, resolver: Resolver) -> Model:
    """The file is preferred to its text, since relative paths start at its folder."""
    if not request.model:
        return parse_model(request.text, "the description", resolver)
    refusal = None
    try:
        resolver.find(request.model, "model", MODEL_SUFFIXES)
    except (ForbiddenPathError, MissingFileError) as error:
        refusal = error
    if not request.text or (not refusal and request.model.lower().endswith(MODEL_SUFFIXES)):
        return load_model(request.model, resolver)
    try:
        return parse_model(request.text, request.model, resolver)
    except InputError as error:
        if refusal is None:
            raise
        raise InputError(f"{error}\nonly the file's text was used, because {refusal}") from None


def is_in_floor(model: Model, pose: Pose) -> bool:
    """Gazebo pushes such a model out slowly, whereas here it would be thrown into the air."""
    return model.free and 0 < pose.position[2] < reshape.rest_height(model, pose)


def adapted(entity: EntityPlan, present: Collection[EntityPlan]) -> EntityPlan:
    """A gz topic that another entity has already moves below the entity's name.

    That shows on ROS only where there is no bridge, whose entries name these topics.
    """
    assert isinstance(entity, GzEntityPlan)
    plain = (part for other in present if not other.namespace for part in other.components)
    taken = {topic for part in plain for topic in _topics(part).values()}
    named = {(topic.label, topic.endpoint) for topic in entity.gz_topics}

    def moved(part: ComponentPlan) -> ComponentPlan:
        topics = _topics(part)
        moving = {e: t for e, t in topics.items() if t in taken and (part.label, e) in named}
        if part.label == _FRAMES and entity.urdf:
            moving["robot_description"] = "robot_description"
        if not moving:
            return part
        topics |= {end: f"{as_ros_name(entity.name)}/{topic}" for end, topic in moving.items()}
        return replace(part, config=part.config.model_copy(update={"topics": topics}))

    withheld = (*_WITHHELD, *_named_frames(entity))
    return replace(entity, components=tuple(map(moved, entity.components)), withheld=withheld)


def _topics(part: ComponentPlan) -> dict[str, str]:
    return dict(getattr(part.config, "topics", {}))


def _named_frames(entity: GzEntityPlan) -> Iterator[str]:
    """A frame that an SDF model names but lacks is in the URDF that robot_state_publisher has."""
    for part in () if entity.urdf or not entity.gz_topics else entity.components:
        frame = getattr(part.config, "frame_id", None)
        if frame and frame not in (f"{part.label}_frame", f"{part.label}_optical_frame"):
            yield f"{part.label}/tf_static"
