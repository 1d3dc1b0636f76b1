"""Writing a running scene as MJCF."""

import logging
import os
from pathlib import Path

import mujoco

from roqsim.core import ground_truth
from roqsim.core.assembly import compiler_message
from roqsim.core.scene import Scene
from roqsim.description.meshes import Asset
from roqsim.errors import InputError
from roqsim.errors.refusals import ForbiddenPathError
from roqsim.inputs.packages import is_installed
from roqsim.inputs.resources import Resolver
from roqsim.outputs.file_kinds import NEW, Kind, head, is_sealed, sealed
from roqsim.outputs.files import Output, write_together
from roqsim.physics.state import State

_NAME = "saved world"
# Earlier releases started a save with this, in place of a seal.
_OLD_MARK = b"<!-- A world saved by roqsim. The next save under this name replaces it. -->\n"
_SAVE = Kind(_NAME, lambda path: is_sealed(path, _NAME) or head(path).startswith(_OLD_MARK))

_log = logging.getLogger("roqsim")


def save(scene: Scene, state: State, name: str, resolver: Resolver) -> Path:
    """Free and mocap bodies are saved where they are now. The keyframe `saved` has the joints too.

    Components are not part of MJCF, so drives and sensors are left out. Meshes and textures that are
    only in memory go into a folder beside the file.
    """
    path = _destination(name, resolver)
    spec = scene.compose()
    assets = _assets_beside(path, spec)
    try:
        model = spec.compile()
        # The ids are read first, because adding a frame invalidates them.
        for index, body in [(body.id, body) for body in spec.worldbody.bodies]:
            if ground_truth.movable(model, index):
                if body.frame:
                    body.set_frame(spec.worldbody.add_frame())
                body.alt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
                body.pos, body.quat = state.body_pose(index)
        key = spec.key("saved") or spec.add_key(name="saved")
        key.time, key.qpos, key.qvel = state.data.time, state.data.qpos, state.data.qvel
        spec.compile()
        text = spec.to_xml()
    except (ValueError, mujoco.FatalError) as error:
        raise InputError(f"the world cannot be saved: {compiler_message(error)}") from None
    world = Output(path, sealed(_NAME, text.encode(), "<!-- {} -->"), _SAVE)
    write_together([*assets, world])
    _log.info("saved the world as %s", path)
    return path


def _assets_beside(path: Path, spec: mujoco.MjSpec) -> list[Output]:
    """The files that `spec` holds and that an earlier save has not written. It then names them there."""
    folder = path.with_name(f"{path.stem}_assets")
    if spec.assets and folder.is_symlink():
        raise ForbiddenPathError(f"{str(folder)!r} is a link, which could lead anywhere")
    files = {name: Asset.of(bytes(data), Path(name).suffix) for name, data in spec.assets.items()}
    for element in (*spec.meshes, *spec.textures, *spec.hfields):
        if element.file in files:
            element.file = f"{folder.name}/{files[element.file].name}"
    spec.assets.clear()
    spec.assets.update({f"{folder.name}/{name}": content for name, content in files.values()})
    outputs = (Output(folder / name, content, NEW) for name, content in set(files.values()))
    return [o for o in outputs if not (o.path.is_file() and o.path.read_bytes() == o.content)]


def _destination(name: str, resolver: Resolver) -> Path:
    """`name` is relative to the world's folder, or to the working folder if the world is installed."""
    if "\0" in name or not name.lower().endswith(".xml"):
        raise InputError(f"a world is saved to an .xml file, not to {name!r}")
    base, folders = resolver.base, resolver.folders
    if is_installed(base):
        base, folders = Path(), (*folders, Path())
    path = Path(os.path.realpath(base / name))
    if is_installed(path):
        raise ForbiddenPathError(f"{str(path)!r} is inside an installed package")
    if resolver.confined and not any(path.is_relative_to(f.resolve()) for f in folders):
        raise ForbiddenPathError(
            f"{str(path)!r} is outside the world's folder and every --resource-dir"
        )
    return path
