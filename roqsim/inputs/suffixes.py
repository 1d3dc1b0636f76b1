"""How the names of worlds, models and manifests end."""

from pathlib import Path

WORLD_SUFFIXES = (".yaml", ".yml")
SDF_SUFFIXES = (".sdf", ".world", ".sdf.xacro", ".world.xacro")
MODEL_SUFFIXES = (".xml", ".mjcf", ".urdf", ".xacro", ".urdf.xacro", *SDF_SUFFIXES)
MODEL_FORMATS = ("mjcf", "urdf", "xacro", "sdf")
MANIFEST_SUFFIX = ".manifest.yaml"
PERSON_SUFFIX = ".walker.json"


def stem(path: Path) -> str:
    twice = ".urdf." in path.name or path.name.endswith(SDF_SUFFIXES)
    return Path(path.name.removesuffix(".xacro")).stem if twice else path.stem
