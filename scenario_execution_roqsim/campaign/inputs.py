"""Checking a campaign before its first run, and gathering the files that it reads."""

import glob
import logging
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from roqsim.errors import InputError, Origin, Problem, WorldError
from roqsim.inputs import fuel, gazebo
from roqsim.world.loader import World
from roqsim.world.models.loading import load_model
from scenario_execution_roqsim.actions import EntitySpawn
from scenario_execution_roqsim.adapter import near_scenario
from scenario_execution_roqsim.campaign import opened_files, provenance, results
from scenario_execution_roqsim.campaign.trial import Trials


@dataclass(frozen=True)
class Inputs:
    """What a cluster is sent: the user's files, by their path below the folder that holds them all.

    `campaign` is the campaign file's own path there. `installed` has the digests of the files in
    packages, which each worker must have itself. `variables` are None where they are not set.
    `searched` has the folders among the files in which Gazebo's models are sought, by their variable.
    """

    campaign: str
    files: dict[str, bytes]
    executable: frozenset[str]
    installed: dict[str, str]
    variables: dict[str, str | None]
    searched: dict[str, list[str]]

    def environment(self, folder: Path) -> dict[str, str | None]:
        """The variables for runs whose files are unpacked in `folder`."""
        copies = {
            name: os.pathsep.join([*(str(folder / p) for p in places), os.environ.get(name, "")])
            for name, places in self.searched.items()
            if places
        }
        return {**self.variables, **copies}

    def unpack(self, folder: Path) -> Path:
        for name, data in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
            if name in self.executable:
                (folder / name).chmod(0o755)
        return folder / self.campaign


def pack(campaign_file: Path, digests: dict[str, str]) -> Inputs:
    """`digests` are keyed by the input names that `provenance` defines."""
    installed = {name: digest for name, digest in digests.items() if provenance.is_packaged(name)}
    variables = set(filter(provenance.is_variable, digests))
    own = digests.keys() - installed - variables
    paths = [provenance.locate(name, campaign_file.parent) for name in own]
    places = {gazebo.VARIABLES[0]: gazebo.resource_folders(), fuel.VARIABLES[0]: fuel.caches()}
    above = {folder for path in paths for folder in path.parents}
    searched = {
        name: [folder for f in folders if (folder := Path(os.path.abspath(f))) in above]
        for name, folders in places.items()
    }
    root = os.path.commonpath([*(path.parent for path in paths), *chain(*searched.values())])
    names = {str(path.relative_to(root)): path for path in paths}
    return Inputs(
        str(campaign_file.relative_to(root)),
        {name: path.read_bytes() for name, path in names.items()},
        frozenset(name for name, path in names.items() if os.access(path, os.X_OK)),
        installed,
        {name[1:]: os.environ.get(name[1:]) for name in variables},
        {name: [str(f.relative_to(root)) for f in folders] for name, folders in searched.items()},
    )


def check(trials: Trials) -> set[Path]:
    """Build the world with every level of every factor, and return all the files that this reads.

    Raises WorldError.
    """
    campaign, problems = trials.campaign, list[Problem]()
    with opened_files.watching(campaign.folder) as read, _without_repeats():
        for run in campaign.samples():
            try:
                tree, world = trials.dry_run(run)
                _note_arguments(tree, world, campaign.scenario_file.parent)
            except WorldError as error:
                problems += error.problems
            except InputError as error:
                problems.append(Problem("config", Origin(str(campaign.path)), str(error)))
    for pattern in campaign.config.files:
        matches = glob.glob(pattern, root_dir=campaign.folder, recursive=True)
        read.update(Path(os.path.abspath(campaign.folder / match)) for match in matches)
        if not matches:
            problems.append(
                Problem("inputs", Origin(str(campaign.path)), f"files: nothing matches {pattern!r}")
            )
    if problems:
        raise WorldError(*problems)
    return {
        campaign.path,
        *trials.scenario_files,
        *filter(os.path.isfile, results.without_results(read)),
    }


@contextmanager
def _without_repeats() -> Iterator[None]:
    """Each build of a world logs the same notes about its robots."""
    seen: Counter[str] = Counter()

    def is_new(record: logging.LogRecord) -> bool:
        seen[record.getMessage()] += 1
        return seen[record.getMessage()] == 1

    log = logging.getLogger("roqsim")
    log.addFilter(is_new)
    try:
        yield
    finally:
        log.removeFilter(is_new)


def _note_arguments(tree: Any, world: World, folder: Path) -> None:
    """Note the files that the scenario's actions name. A missing file fails only its action."""
    for action in tree.iterate():
        try:
            arguments = action._model.get_resolved_value(action.get_blackboard_client())
        except Exception:  # The node is not an action, or takes a variable that has no value yet.
            continue
        if isinstance(action, EntitySpawn):
            with suppress(InputError):
                if arguments["model"]:
                    load_model(near_scenario(arguments["model"]), world.resolver)
        for text in _texts(arguments):
            opened_files.note_words(text, folder)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
