"""From names to MuJoCo's ids. An element of an entity is `entity/element`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import mujoco

from roqsim.errors import InputError, NotFoundError
from roqsim.geometry import Pose, quat, vec3
from roqsim.physics.state import Frame

_KINDS = {
    "body": (mujoco.mjtObj.mjOBJ_BODY, "nbody"),
    "joint": (mujoco.mjtObj.mjOBJ_JOINT, "njnt"),
    "geom": (mujoco.mjtObj.mjOBJ_GEOM, "ngeom"),
    "site": (mujoco.mjtObj.mjOBJ_SITE, "nsite"),
    "camera": (mujoco.mjtObj.mjOBJ_CAMERA, "ncam"),
    "actuator": (mujoco.mjtObj.mjOBJ_ACTUATOR, "nactuator"),
    "equality": (mujoco.mjtObj.mjOBJ_EQUALITY, "neq"),
}


class Names:
    """The names in one compiled model.

    `prefixes` lists the entities, each with the `prefix` that a world may put before its names.
    """

    def __init__(self, model: mujoco.MjModel, prefixes: Mapping[str, str]) -> None:
        self.model = model
        self.entities = prefixes.keys()
        self._prefixes = prefixes
        self._tables: dict[str, dict[str, int]] = {}
        self._owned: dict[str, dict[str, dict[str, int]]] = {}

    def all(self, kind: str) -> dict[str, int]:
        """Id by full name, for every named element of a kind."""
        if kind not in self._tables:
            code, count = _KINDS[kind]
            ids = range(getattr(self.model, count))
            named = ((mujoco.mj_id2name(self.model, code, i), i) for i in ids)
            self._tables[kind] = {name: i for name, i in named if name}
        return self._tables[kind]

    def owned(self, kind: str, entity: str) -> dict[str, int]:
        """Id by bare name, for one entity's elements."""
        if kind not in self._owned:
            owned: dict[str, dict[str, int]] = defaultdict(dict)
            for name, index in self.all(kind).items():
                owner, _, bare = name.partition("/")
                if bare:
                    owned[owner][bare] = index
            self._owned[kind] = owned
        return self._owned[kind].get(entity, {})

    def find(self, kinds: Sequence[str], name: str, entity: str | None = None) -> tuple[str, int]:
        """The kind and id of `name`, in `entity` if given. Earlier kinds win."""
        owner, bare = entity, name
        if entity is None and "/" in name:
            owner, _, bare = name.partition("/")
        for kind in kinds:
            if entity is None and name in self.all(kind):
                return kind, self.all(kind)[name]
        owners = self._prefixes if owner is None else {owner: self._prefixes.get(owner, "")}
        matches: dict[str, tuple[str, int]] = {}
        for candidate, prefix in owners.items():
            for kind in kinds:
                table = self.owned(kind, candidate)
                index = table.get(bare, table.get(bare.removeprefix(prefix)))
                if index is not None:
                    matches.setdefault(f"{candidate}/{bare}", (kind, index))
        tables = (self.owned(kind, entity) if entity else self.all(kind) for kind in kinds)
        known = (n if "/" in name else n.rpartition("/")[2] for table in tables for n in table)
        return matches[unique(" or ".join(kinds), name, list(matches), known)]

    def frame(self, name: str, entity: str | None = None, *, prefer_site: bool = False) -> Frame:
        """A body or a site."""
        kind, index = self.find(("site", "body") if prefer_site else ("body", "site"), name, entity)
        if kind == "body":
            return Frame(index)
        model = self.model
        offset = Pose(vec3(model.site_pos[index]), quat(model.site_quat[index]))
        return Frame(int(model.site_bodyid[index]), offset)


def unique(what: str, name: str, matches: Sequence[str], known: Iterable[str]) -> str:
    """The one full name that the short `name` matched."""
    if not matches:
        raise NotFoundError(what, name, known)
    if len(matches) > 1:
        raise InputError(f"{name!r} is ambiguous; it could be {', '.join(sorted(matches)[:8])}")
    return matches[0]
