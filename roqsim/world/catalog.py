"""Listing the worlds and models that can be loaded."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from roqsim.core import shapes
from roqsim.core.catalog import Listing, Listings
from roqsim.errors import InputError
from roqsim.inputs.resources import (
    MODEL_SUFFIXES,
    WORLD_SUFFIXES,
    Resolver,
    contents,
    registered_packages,
)
from roqsim.world.config.dialect import LIST_KEYS
from roqsim.world.models import reshape
from roqsim.world.models.loading import load_model, read_manifest
from roqsim.world.parsing.nodes import Table
from roqsim.world.parsing.yaml_reader import read_yaml

_SCENES = "roqsim_scenes"
_Describe = Callable[[str, str, Path, Resolver], Listing | None]


def list_models(resolver: Resolver, sources: Sequence[str] = ()) -> Listings:
    places, failures = _places(resolver, sources)
    places.pop(_SCENES)
    return Listings(list(_search(places, MODEL_SUFFIXES, _model, resolver)), failures)


def list_worlds(resolver: Resolver, sources: Sequence[str] = ()) -> Listings:
    places, failures = _places(resolver, sources)
    found = list(_search(places, WORLD_SUFFIXES, _world, resolver))
    scenes = contents(places[_SCENES], MODEL_SUFFIXES)
    found += [Listing(n, f"{_SCENES}:{n}", "A scene with no robot.", ("scene",)) for n in scenes]
    return Listings(found, failures)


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


def _model(name: str, uri: str, path: Path, resolver: Resolver) -> Listing:
    manifest, _ = read_manifest(path, resolver)
    bounds = None
    if path.suffix in (".xml", ".mjcf"):  # A URDF's meshes take too long to read for a list.
        model = load_model(str(path), resolver)
        reshape.prepare_root(model, None)
        bounds = shapes.tree_bounds(*reshape.at_home(model), 1)
    return Listing(name, uri, manifest.description, manifest.tags, bounds)
