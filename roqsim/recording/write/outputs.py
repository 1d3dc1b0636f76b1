"""Creating a run's files. An existing file is never touched: the new files get a number instead."""

import logging
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from roqsim.errors import DiskError, InputError
from roqsim.outputs.files import is_disk_failure, numbers, suffixed, taken
from roqsim.recording.format import files
from roqsim.recording.format.part_file import PartFileWriter
from roqsim.recording.write.side_files import ClockMap, PoseSeries

_log = logging.getLogger("roqsim")


class Outputs:
    """If the files cannot be made, this raises InputError and leaves none behind."""

    def __init__(self, wanted: Path, suffix: str, *, poses: bool) -> None:
        self.poses: PoseSeries | None = None
        self._held = ExitStack()
        self._made: list[Path] = []
        try:
            wanted.parent.mkdir(parents=True, exist_ok=True)
            self.suffix = next(suffix + n for n in numbers() if self._claim(wanted, suffix + n))
            self.clock_map = ClockMap(files.sibling(self.archive, files.CLOCK_MAP))
            self._hold(self.clock_map)
            if poses:
                next(n for n in numbers() if self._claim_poses(self.suffix + n))
        except OSError as error:
            raise self._refusal(wanted, error) from None
        except KeyboardInterrupt:
            self.discard()
            raise
        if self.suffix != suffix:
            usual = suffixed(wanted, suffix)
            names = (files.sibling(usual, end) for end in (files.PART, files.CLOCK_MAP))
            _log.warning(
                "%s belongs to an earlier run, so this one goes to %s",
                *(next(filter(taken, (usual, *names)), usual), self.archive),
            )

    def _claim(self, wanted: Path, suffix: str) -> bool:
        self.archive = archive = suffixed(wanted, suffix)
        if not taken(archive, files.sibling(archive, files.CLOCK_MAP)):
            with suppress(FileExistsError):
                self.part_file = PartFileWriter(files.sibling(archive, files.PART))
                self._hold(self.part_file)
                return True
        return False

    def _claim_poses(self, suffix: str) -> bool:
        folder = self.archive.parent
        poses, entity_list = (
            suffixed(folder / n, suffix) for n in (files.POSES, files.ENTITY_LIST)
        )
        if not taken(entity_list):
            with suppress(FileExistsError):
                self.poses = PoseSeries(poses, entity_list)
                self._hold(self.poses)
                if suffix != self.suffix:
                    _log.warning("an earlier run has the usual name, so the poses go to %s", poses)
                return True
        return False

    def _hold(self, file: PartFileWriter | ClockMap | PoseSeries) -> None:
        self._held.callback(file.close)
        self._made.append(file.path)

    def _refusal(self, path: Path, error: OSError) -> InputError:
        self.discard()
        kind = DiskError if is_disk_failure(error) else InputError
        return kind(f"cannot record to {path}: {error.strerror}")

    def discard(self) -> None:
        for made in self._made:
            made.unlink(missing_ok=True)
        self.close()

    @property
    def side_files(self) -> dict[str, str]:
        names = {"clock_map": self.clock_map.path.name}
        if self.poses:
            names |= {"poses": self.poses.path.name, "roster": self.poses.entity_list.name}
        return names

    def begin(self, meta: Mapping[str, Any]) -> None:
        try:
            self.part_file.begin(meta)
            self.clock_map.begin()
            if self.poses:
                self.poses.begin()
            self.part_file.hold_reserve()
        except OSError as error:
            raise self._refusal(self.archive, error) from None

    def close(self) -> None:
        self._held.close()
