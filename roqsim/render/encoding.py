"""Writing frames to picture and video files. The extension chooses the format."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, PngImagePlugin

from roqsim.errors import InputError
from roqsim.outputs.file_kinds import Kind, has_mark, mark
from roqsim.outputs.files import cannot_write, replacing
from roqsim.render.views import Size

_JPEG = {"quality": 88, "optimize": True, "subsampling": 0}
_STILLS: dict[str, dict[str, Any]] = {".png": {}, ".jpg": _JPEG, ".jpeg": _JPEG}
_VIDEOS = {
    ".webm": ("libvpx-vp9", {"crf": "28", "b": "0", "deadline": "realtime", "cpu-used": "7"}),
    **dict.fromkeys((".mp4", ".mov", ".mkv"), ("libx264", {"crf": "20", "preset": "veryfast"})),
}
VIDEO_SUFFIXES = tuple(_VIDEOS)
_CONTAINERS = {".mp4": "mov", ".mov": "mov", ".mkv": "matroska", ".webm": "matroska"}
# FFmpeg converts RGB by BT.601, and players guess another matrix unless they are told.
_COLORS = {"colorspace": "smpte170m", "color_range": "tv"}


def _is_own_video(path: Path) -> bool:
    import av

    try:
        with av.open(str(path.absolute()), format=_CONTAINERS[path.suffix.lower()]) as container:
            return mark(VIDEO.name) in container.metadata.values()
    except av.FFmpegError:
        return False


PICTURE = Kind("picture", lambda path: has_mark(path, "picture"))
VIDEO = Kind("video", _is_own_video)


def is_video(path: Path) -> bool:
    """Raises InputError if `path` names neither a picture nor a video."""
    if path.suffix.lower() not in (*_STILLS, *_VIDEOS):
        raise InputError(
            f"{path} is neither a picture ({', '.join(_STILLS)}) nor a video ({', '.join(_VIDEOS)})"
        )
    return path.suffix.lower() in _VIDEOS


def write_still(frame: Image.Image, path: Path) -> None:
    text, notes = mark(PICTURE.name), PngImagePlugin.PngInfo()
    notes.add_text("Comment", text)
    with replacing(path, PICTURE) as draft:
        frame.save(draft, pnginfo=notes, comment=text, **_STILLS[path.suffix.lower()])


def write_video(
    frames: Iterable[Image.Image], path: Path, size: Size, fps: Fraction, crf: int | None = None
) -> int:
    """Returns the number of frames. The width and the height must be even."""
    import av

    codec, options = _VIDEOS[path.suffix.lower()]
    options = options if crf is None else options | {"crf": str(crf)}
    layout = {"movflags": "+faststart"} if path.suffix.lower() in (".mp4", ".mov") else {}
    count = 0
    with replacing(path, VIDEO) as draft:
        try:
            with av.open(str(draft.absolute()), "w", options=layout) as container:
                container.metadata["comment"] = mark(VIDEO.name)
                stream: Any = container.add_stream(codec, fps, options | _COLORS)
                stream.width, stream.height, stream.pix_fmt = *size, "yuv420p"
                for count, frame in enumerate(frames, 1):
                    picture = av.VideoFrame.from_ndarray(np.asarray(frame), "rgb24")
                    picture.pts, picture.time_base = count - 1, 1 / fps
                    container.mux(stream.encode(picture))
                if not count:
                    raise InputError(f"{path} is not written: the video has no frame")
                container.mux(stream.encode())
        except av.FFmpegError as error:
            raise cannot_write(path, OSError(error.errno, error.strerror)) from None
    return count
