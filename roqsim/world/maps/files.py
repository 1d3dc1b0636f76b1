"""Nav2's map format: a YAML file, and the image that it names."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, model_validator

from roqsim.core.config import Config, key
from roqsim.errors import InputError, Origin, Problem, WorldError
from roqsim.errors.refusals import MissingAssetError, MissingFileError, ModelError
from roqsim.geometry import MAX_COORDINATE, Pose
from roqsim.inputs.resources import Resolver
from roqsim.world.maps.grid import FREE, OCCUPIED, UNKNOWN, Grid
from roqsim.world.maps.images import read_greys
from roqsim.world.parsing.nodes import Table
from roqsim.world.parsing.validation import validate
from roqsim.world.parsing.yaml_reader import read_yaml

_FLAGS = {
    **dict.fromkeys(("y", "yes", "true", "on"), True),
    **dict.fromkeys(("n", "no", "false", "off"), False),
}


def _number(value: Any) -> Any:
    """map_server converts a value to the type of its key, whether it is quoted or not."""
    with suppress(ValueError):
        return float(value) if isinstance(value, str) and "_" not in value else value
    return value


def _flag(value: Any) -> Any:
    """map_server takes any whole number, and YAML 1.1's words for true and false."""
    if isinstance(value, str):
        with suppress(ValueError):
            return bool(int(value, 16))
        return _FLAGS.get(value.strip().lower(), value)
    return bool(value) if isinstance(value, int) or value in (0, 1) else value


_Number = Annotated[float, BeforeValidator(_number)]
_Coordinate = Annotated[_Number, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
_Mode = Annotated[
    Literal["trinary", "scale", "raw"],
    BeforeValidator(lambda mode: mode.lower() if isinstance(mode, str) else mode),
]
_Flag = Annotated[bool, BeforeValidator(_flag)]


class _Metadata(Config):
    image: str = key(..., "The image, relative to this file.", min_length=1)
    resolution: _Number = key(..., "Metres a cell.", ge=0.001)
    origin: tuple[_Coordinate, _Coordinate, _Number] = key(..., "x, y and yaw of the lower left.")
    negate: _Flag = key(False, "White is occupied.")
    occupied_thresh: _Number = key(..., "Occupancy from which a cell is occupied.", ge=0, le=1)
    free_thresh: _Number = key(..., "Occupancy up to which a cell is free.", ge=0, le=1)
    mode: _Mode = key("trinary", "How greys become occupancies.")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.free_thresh > self.occupied_thresh:
            raise ValueError(
                f"`free_thresh` ({self.free_thresh:g}) must be below "
                f"`occupied_thresh` ({self.occupied_thresh:g})"
            )
        return self

    def classes(self) -> NDArray[np.int8]:
        """The cell value for each of the 256 greys.

        Outside trinary mode, whatever is not a wall is free.
        """
        # Single precision, as in map_server, decides on which side a grey at a threshold falls.
        full = np.float32(100 if self.mode == "raw" else 255)
        occupancy = np.arange(256, dtype=np.float32) / full
        if self.mode != "raw" and not self.negate:
            occupancy = np.float32(1) - occupancy
        cells = np.full(256, UNKNOWN if self.mode == "trinary" else FREE, np.int8)
        cells[occupancy >= np.float32(self.occupied_thresh)] = OCCUPIED
        cells[occupancy <= np.float32(self.free_thresh)] = FREE
        cells[occupancy > 1] = UNKNOWN
        return cells


def is_map(document: Any) -> bool:
    """Whether a YAML document is meant to be a map, even if it is faulty."""
    return isinstance(document, Table) and not {"image", "resolution"}.isdisjoint(document)


def read_map(path: Path, resolver: Resolver) -> Grid:
    """Raises WorldError. Unknown keys are ignored, as Nav2 ignores them."""
    table = read_yaml(path)
    if not is_map(table):
        message = "is not a Nav2 map: it has no `image` and `resolution`"
        raise WorldError(Problem("inputs", Origin(str(path)), message, ModelError(message)))
    problems: list[Problem] = []
    foreign = [name for name in table if name not in _Metadata.model_fields]
    metadata = validate(_Metadata, table.without(*foreign), "map", problems)
    if metadata is None:
        raise WorldError(*problems)
    try:
        image = resolver.at(path.parent).file(metadata.image, "map image")
        grey, clear = read_greys(image, metadata.resolution)
    except InputError as error:
        cause = MissingAssetError(str(error)) if isinstance(error, MissingFileError) else error
        raise WorldError(Problem("inputs", table.at("image"), str(error), cause)) from None
    cells = metadata.classes()[grey]
    if metadata.mode != "raw":
        cells[clear] = UNKNOWN
    x, y, yaw = metadata.origin
    return Grid(cells[::-1], metadata.resolution, Pose.at(x, y, yaw=yaw))
