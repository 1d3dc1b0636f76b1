"""Checking a campaign before its first run, and gathering the files that it reads."""

import glob
import hashlib
import os
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from roqsim.core.simulation import Simulation
from roqsim.errors import InputError, Origin, Problem, WorldError
from roqsim.inputs import reads
from roqsim.inputs.resources import is_file, registered_packages
from roqsim.render.worker import RenderWorker
from scenario_execution_roqsim.campaign.plan import Campaign
from scenario_execution_roqsim.campaign.trial import Trials


@dataclass(frozen=True)
class Inputs:
    """The user's files, by their path below the folder that holds them all. Installed packages
    are not among them. `campaign` is the campaign file's own path there."""

    campaign: str
    files: dict[str, bytes]

    @property
    def digests(self) -> dict[str, str]:
        return {name: hashlib.sha256(data).hexdigest() for name, data in sorted(self.files.items())}

    def unpack(self, folder: Path) -> Path:
        for name, data in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        return folder / self.campaign


def check(campaign: Campaign) -> Inputs:
    """Parse the scenario and build the world with every level of every factor. Raises WorldError."""
    trials, problems = Trials(campaign), list[Problem]()
    with reads.watching() as read:
        for run in campaign.samples():
            try:
                with closing(Simulation(trials.world(run).plan, RenderWorker())):
                    pass
            except WorldError as error:
                problems += error.problems
            except InputError as error:
                problems.append(Problem("config", Origin(str(campaign.path)), str(error)))
    for pattern in campaign.config.files:
        matches = glob.glob(pattern, root_dir=campaign.folder, recursive=True)
        read.update(campaign.folder / match for match in matches)
        if not matches:
            problems.append(
                Problem("inputs", Origin(str(campaign.path)), f"files: nothing matches {pattern!r}")
            )
    if problems:
        raise WorldError(*problems)
    installed = [Path(sys.prefix), *registered_packages().values()]
    installed += map(Path, filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)))
    own = {
        path
        for path in read
        if path.is_relative_to(campaign.folder) or not any(map(path.is_relative_to, installed))
    }
    own |= {campaign.path, *trials.scenario_files}
    paths = {Path(os.path.abspath(path)) for path in own if is_file(path)}
    root = os.path.commonpath([path.parent for path in paths])
    files = {str(path.relative_to(root)): path.read_bytes() for path in paths}
    return Inputs(str(campaign.path.relative_to(root)), files)
