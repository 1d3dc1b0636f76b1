"""The colour or the texture of a <visual>. What is wrong with one never fails a load."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from roqsim.description.gazebo.links import named_color
from roqsim.description.meshes import Appearance, Asset, load_texture
from roqsim.description.sdf.files import Files
from roqsim.description.tags import Tag, color_of
from roqsim.errors import InputError
from roqsim.errors.refusals import ForbiddenPathError, ModelError
from roqsim.inputs import xmltext
from roqsim.inputs.resources import Resolver

_MAX_SCRIPTS = 100
# These are textures in Gazebo, which its building editor saves with a colour of white.
_TEXTURED = ("Gazebo/Wood", "Gazebo/WoodPallet", "Gazebo/Bricks")


def read_look(visual: Tag, files: Files, resolver: Resolver) -> Appearance | None:
    """A texture wins over a stated colour, and that over the colour of a script."""
    if not (material := visual.first("material")):
        return None
    for each in visual.all("material"):  # Gazebo reads only the first, too.
        each.note_all()
    albedo = material.first("pbr/metal/albedo_map", "pbr/specular/albedo_map")
    if texture := optional_texture(albedo, files, [resolver]):
        return Appearance(texture=texture)
    scripted = _scripted(material.first("script"), files, resolver)
    if scripted and (scripted.texture or material.text("script/name") in _TEXTURED):
        return scripted
    colors = []
    for tag in (tag for tag in material.all("diffuse", "ambient") if tag.peek):
        try:
            red, green, blue, alpha = color_of(tag.peek, "it")
            colors.append(Appearance((red, green, blue, alpha or 1.0)))
        except ModelError as error:
            files.warn(tag, f"<{tag.element.tag}> is left out, because {error}")
    # Gazebo saves black, the format's default, where the file gave no colour.
    bright = [color for color in colors if any(color.rgba[:3])]
    return next(filter(None, (*bright, scripted, *colors)), None)


def optional_texture(
    tag: Tag, files: Files, resolvers: Sequence[Resolver], name: str = ""
) -> Asset | None:
    """The image that a tag names, from the first resolver that finds it."""
    if not (name := name or tag.value.replace("__default__", "")):
        return None
    for resolver in resolvers:
        try:
            return load_texture(name, resolver)
        except ForbiddenPathError:
            raise
        except InputError as error:
            cause = error
    files.warn(tag, f"it is drawn without its texture, because {cause}")
    return None


def _scripted(script: Tag, files: Files, resolver: Resolver) -> Appearance | None:
    """A material of Gazebo's own, or one from the model's OGRE scripts."""
    name = script.text("name")
    if not name or name == "__default__" or name.endswith("_MATERIAL_"):
        return None
    if name.startswith("Gazebo/"):
        return Appearance((*color, 1.0)) if (color := named_color(name)) else None
    places = list(_places(script, resolver))
    folders = [place if place.is_dir() else place.parent for place in places]
    scripts = [f for p in places for f in (sorted(p.glob("*.material")) if p.is_dir() else [p])]
    for path in scripts[:_MAX_SCRIPTS]:
        text = re.sub(r"//.*", "", xmltext.read_xml(resolver.permit(path)))
        for block in re.split(r"(?m)^\s*material\s+", text)[1:]:
            if re.split(r"[\s{]", block, maxsplit=1)[0].strip('"') == name:
                near = [*folders, *(folder.parent / "textures" for folder in folders)]
                return _from_script(block, script, files, [resolver.at(f) for f in near])
    files.warn(script, f"it is drawn without the material {name!r}, which none of its scripts has")
    return None


def _places(script: Tag, resolver: Resolver) -> Iterator[Path]:
    for uri in script.all("uri"):
        for find in (resolver.file, resolver.folder):
            with suppress(InputError):
                yield find(uri.peek)
                break


def _from_script(
    block: str, script: Tag, files: Files, resolvers: Sequence[Resolver]
) -> Appearance | None:
    """The first texture with its scale, or else the diffuse or the ambient colour."""

    def value(keyword: str) -> str:
        found = re.search(rf"(?m)^[ \t{{]*{keyword}[ \t]+([^\n}}]+)", block)
        return found[1].strip() if found else ""

    with suppress(ModelError, ValueError, ZeroDivisionError):
        if (file := value("texture")) and (
            texture := optional_texture(script, files, resolvers, file.split()[0])
        ):
            u, v = map(float, (value("scale") or "1 1").split())
            return Appearance(texture=texture, repeats=(1 / u, 1 / v))
        return Appearance(color_of(value("diffuse") or value("ambient"), "a colour"))
    return None
