"""Listing the worlds and models that can be loaded."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from roqsim.core import shapes
from roqsim.core.catalog import Listing, Listings
from roqsim.errors import InputError, Problem
from roqsim.inputs import checkouts, gazebo
from roqsim.inputs.packages import contents, registered_packages
from roqsim.inputs.resources import Resolver
from roqsim.inputs.suffixes import MODEL_SUFFIXES, SDF_SUFFIXES, WORLD_SUFFIXES
from roqsim.world.config.dialect import LIST_KEYS
from roqsim.world.loader import load_valid_parts
from roqsim.world.models import reshape
from roqsim.world.models.loading import load_model, read_manifest
from roqsim.world.parsing.nodes import Table
from roqsim.world.parsing.yaml_reader import read_yaml

_SCENES, _LEGGED = "roqsim_scenes", "roqsim_legged"
_Describe = Callable[[str, str, Path, Resolver], Listing | None]


def list_models(resolver: Resolver, sources: Sequence[str] = ()) -> Listings:
    places, failures = _places(resolver, sources)
    places.pop(_SCENES)
    found = list(_search(places, MODEL_SUFFIXES, _model, resolver))
    found += _search(_gazebo_places(places), SDF_SUFFIXES, _model, resolver)
    return Listings(_distinct(found), failures)


def list_worlds(resolver: Resolver, sources: Sequence[str] = ()) -> Listings:
    places, failures = _places(resolver, sources)
    found = list(_search(places, WORLD_SUFFIXES, _world, resolver))
    found += _search(places | _gazebo_places(places), SDF_SUFFIXES, _sdf_world, resolver)
    scenes = contents(places[_SCENES], MODEL_SUFFIXES)
    found += [Listing(n, f"{_SCENES}:{n}", "A scene with no robot.", ("scene",)) for n in scenes]
    return Listings(_distinct(found), failures)


def loadable(listings: Listings, resolver: Resolver) -> Listings:
    """Without the bundled ones that need a policy, while there is none."""

    def loads(listing: Listing) -> bool:
        problems: list[Problem] = []
        if listing.uri.startswith(f"{_LEGGED}:"):
            load_valid_parts(listing.uri, (), resolver, problems)
        return not problems

    return listings._replace(found=list(filter(loads, listings.found)))


def _distinct(listings: list[Listing]) -> list[Listing]:
    """Gazebo's variables often name both a package and its models/ folder."""
    return list({listing.uri: listing for listing in listings}.values())


def _gazebo_places(others: dict[str | Path, Path]) -> dict[str | Path, Path]:
    folders = (folder.resolve() for folder in gazebo.resource_folders())
    return {folder: folder for folder in folders if folder not in others.values()}


def _places(resolver: Resolver, sources: Sequence[str]) -> tuple[dict[str | Path, Path], list[str]]:
    """The folders to search, keyed by package name or else by path, and the sources that failed."""
    places: dict[str | Path, Path] = dict(registered_packages().items())
    failures = []
    folders = list(resolver.folders)
    for source in sources:
        try:
            folders.append(resolver.folder(source))
        except InputError as error:
            failures.append(f"{source}: {error}")
    packaged = {path.resolve() for root in places.values() for path in (root, root / "worlds")}
    for folder in folders:
        if os.path.isdir(folder) and folder.resolve() not in packaged:
            places[folder.resolve()] = folder.resolve()
    for name, folder in checkouts.packages(folders).items():
        places[folder if name in places else name] = folder
    return places, failures


def _search(
    places: dict[str | Path, Path],
    suffixes: tuple[str, ...],
    describe: _Describe,
    resolver: Resolver,
) -> Iterator[Listing]:
    for place, folder in places.items():
        for name, path in contents(folder, suffixes).items():
            uri = f"{place}:{name}" if isinstance(place, str) else path.as_uri()
            try:
                listing = describe(name, uri, resolver.permit(path), resolver)
            except InputError:  # Folders hold other YAML and XML too.
                continue
            if listing:
                yield listing


def _world(name: str, uri: str, path: Path, _: Resolver) -> Listing | None:
    node = read_yaml(path)
    if not isinstance(node, Table) or not node.keys() & {"sim", "extends", *LIST_KEYS}:
        return None
    tags = node.get("tags")
    tags = tuple(map(str, tags)) if isinstance(tags, list) else ()
    return Listing(name, uri, str(node.get("description") or ""), tags)


def _sdf_world(name: str, uri: str, path: Path, resolver: Resolver) -> Listing | None:
    file, description = _opened(path, resolver)
    return Listing(name, uri, description, ()) if gazebo.holds_world(file) else None


def _opened(path: Path, resolver: Resolver) -> tuple[Path, str]:
    """The file and the description of a Gazebo model's folder. Any other path is its own file."""
    if not os.path.isdir(path):
        return path, ""
    return gazebo.model_file(path, resolver.permit), gazebo.config_text(path, "description")


def _model(name: str, uri: str, path: Path, resolver: Resolver) -> Listing | None:
    path, description = _opened(path, resolver)
    if path.name.endswith(SDF_SUFFIXES) and gazebo.holds_world(path):
        return None
    manifest, _ = read_manifest(path, resolver)
    bounds = None
    if path.suffix in (".xml", ".mjcf"):  # A URDF's meshes take too long to read for a list.
        model = load_model(str(path), resolver)
        reshape.prepare_root(model, None)
        bounds = shapes.tree_bounds(*reshape.at_home(model), 1)
    return Listing(name, uri, manifest.description or description, manifest.tags, bounds)
