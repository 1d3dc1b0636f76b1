"""The compiled model as one component sees it."""

from roqsim.core.names import Names
from roqsim.core.noise import Noise
from roqsim.core.plan import EntityPlan
from roqsim.errors import NotFoundError
from roqsim.geometry import Pose, quat, vec3
from roqsim.physics.state import Frame

WORLD_FRAME = "map"


class Scope:
    """Resolves names within the component's entity, or across the world if it has none.

    `model` is for look-ups during `bind`. Later, use the model of the state at hand. `replay` says
    that the scene was rebuilt from a recording, and will only be read.
    """

    def __init__(
        self, names: Names, entity: EntityPlan | None, address: str, seed: int, replay: bool = False
    ) -> None:
        self.replay = replay
        self.model = names.model
        self.names = names
        self.entity = entity
        self._owner = entity.name if entity else None
        self._address = address
        self._seed = seed

    def id(self, kind: str, name: str) -> int:
        """The id of a body, joint, geom, site, camera, actuator or equality."""
        return self.names.find((kind,), name, self._owner)[1]

    def ids(self, kind: str) -> dict[str, int]:
        """Id by name, for every named element of a kind in this scope."""
        return self.names.owned(kind, self._owner) if self._owner else self.names.all(kind)

    def frame(self, name: str | None = None, *, prefer_site: bool = False) -> Frame:
        """A body or a site; with no name, the entity's root body or the world."""
        if name is None:
            return Frame(min(self.ids("body").values()))
        return self.names.frame(name, self._owner, prefer_site=prefer_site)

    def entity_bodies(self, name: str) -> list[int]:
        """The body ids of any entity in the world."""
        if name not in self.names.entities:
            raise NotFoundError("entity", name, self.names.entities)
        return list(self.names.owned("body", name).values())

    def rest_pose(self, body: int) -> Pose:
        """A body's pose in its root body, with every joint at its reference position."""
        model, pose = self.model, Pose()
        while model.body_parentid[body] != 0:
            pose = Pose(vec3(model.body_pos[body]), quat(model.body_quat[body])) @ pose
            body = model.body_parentid[body]
        return pose

    def frame_id(self, body: int) -> str:
        """The TF name of a body."""
        if body == 0:
            return WORLD_FRAME
        return str(self.model.body(body).name).removeprefix(f"{self._owner}/")

    def noise(self, purpose: str = "") -> Noise:
        """Random numbers of this component's own."""
        return Noise(self._seed, f"{self._address}/{purpose}")
