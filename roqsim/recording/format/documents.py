"""The JSON inside a recording. Keys may be added; those here never change their meaning."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from roqsim.core.catalog import EntityInfo
from roqsim.core.plan import Kind, Motion
from roqsim.core.scene import MAX_ENTITIES
from roqsim.geometry import Quat, Vec3
from roqsim.physics import merging
from roqsim.recording.format.store import Store

# Bounded, so that rates and times made of these fit a float.
_Count = Annotated[int, Field(gt=0, lt=10**30)]
# rosbags generates Python source from these names, so they must be nothing but names.
_TypeName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*/msg/[A-Za-z][A-Za-z0-9_]*$")]
_FieldName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]


class Document(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, ser_json_inf_nan="constants")


class ComponentDocument(Document):
    """`type` is the name of a built-in component, or else `module:Class`, which is only shown."""

    label: str
    type: str
    config: dict[str, Any]


class EntityDocument(Document):
    name: str
    model: str
    kind: Kind
    motion: Motion
    position: Vec3
    orientation: Quat
    namespace: str
    prefix: str
    links: list[tuple[str, str, bool]]
    info: EntityInfo
    urdf: str | None


class PieceDocument(Document):
    """An entity, or the static scene. `mjcf`, `assets` and the entity's `urdf` name members."""

    entity: EntityDocument | None
    mjcf: str
    assets: list[str]
    components: list[ComponentDocument]
    actuators: list[dict[str, Any]]


class OutputDocument(Document):
    """An output of a user's component.

    `kind` names a class that every reader has, or is a `module:Class` that is only shown.
    `definitions` and `defaults` describe `ros_type`, for a bag. `latched` is the JSON of a latched
    output's message.
    """

    name: str
    topic: str
    rate_hz: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None
    needs_tf: bool
    has_hits: bool
    kind: Annotated[str, Field(pattern=r"^[^\x00]+$")]
    ros_type: str
    definitions: dict[_TypeName, dict[_FieldName, str]]
    latched: str
    defaults: dict[str, dict[str, Any]] = {}


class StoredComponentDocument(Document):
    """A user's component. `mount` is a body's id and a pose in it."""

    kind: str
    facts: dict[str, str]
    mount: tuple[int, Vec3, Quat] | None
    namespace: str
    outputs: list[OutputDocument]


class Patch(Document):
    """New values at flat indices of one of the compiled model's arrays."""

    index: list[int]
    value: list[float]


class SceneDocument(Document):
    """One generation. A row of its states holds the `layout`, then the components' `memory`.

    In `memory`, one letter describes each column: `f` is a number, and `t` is the number of a text.
    """

    world: str
    seed: int
    timestep: tuple[_Count, _Count]
    capture_every_steps: _Count
    view: dict[str, Any]
    ros: dict[str, Any]
    pieces: Annotated[list[str], Field(min_length=1, max_length=MAX_ENTITIES + 1)]
    tags: list[int]
    patches: dict[str, Patch]
    layout: dict[str, Annotated[int, Field(ge=0)]]
    memory: dict[str, Annotated[str, Field(pattern="^[ft]*$")]]
    # By component: how many earlier values of its memory a row holds, and their length.
    traces: dict[str, tuple[_Count, _Count]] = {}
    # What loads the world again, and with which overrides. Release 0.1.0 kept neither.
    target: str = ""
    overrides: dict[str, Any] | None = None
    # Whether the compiled model was fitted as in `physics/fitting.py`.
    fitted: bool = False
    # The number of geoms that were merged as in `physics/merging.py`.
    merged_geoms: Annotated[int, Field(ge=0, le=merging.MAX_GEOMS)] = 0
    # Whether entities shared their equal assets, which changes the indices of `patches`.
    shared_assets: bool = False
    # Users' components by address. Release 0.1.0 did not store their outputs.
    stored: dict[str, StoredComponentDocument] | None = None

    def columns(self) -> dict[str, slice]:
        """Where each array, and the memory at each component's address, is in a row."""
        sizes = self.layout | {f"memory/{name}": len(kinds) for name, kinds in self.memory.items()}
        columns, start = {}, 0
        for name, size in sizes.items():
            columns[name] = slice(start, start + size)
            start += size
        return columns

    @property
    def width(self) -> int:
        return sum(self.layout.values()) + sum(map(len, self.memory.values()))


DocumentT = TypeVar("DocumentT", bound=Document)


def read_document(store: Store, name: str, kind: type[DocumentT]) -> DocumentT:
    try:
        return kind.model_validate_json(store.read(name))
    except ValidationError as error:
        first = error.errors()[0]
        raise store.damaged(f"{name}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
