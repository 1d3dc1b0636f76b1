"""Our profile for Fast DDS, applied to this process alone.

Fast DDS reads the file that its variable names only before a process's first node, and every child
process would inherit the variable. So the profile is handed to the library itself.
"""

import ctypes
import functools
import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import rclpy

from roqsim.inputs.packages import own_share

# The keys are the names that Fast DDS 2 and 3 use for their library, variable and default file.
_PROFILES = {"FASTRTPS": "fastdds2.xml", "FASTDDS": "fastdds3.xml"}
# The values of FASTDDS_BUILTIN_TRANSPORTS that have shared memory and leave its size open.
_WITH_SHARED_MEMORY = ("", "DEFAULT", "DEFAULTv6", "SHM")
_XML_NAMESPACE = "http://www.eprosima.com"
# The mangled C++ names of eprosima::fastdds::dds and its DomainParticipantFactory.
_DDS = "_ZN8eprosima7fastdds3dds"
_FACTORY = f"{_DDS}24DomainParticipantFactory"

_log = logging.getLogger("roqsim")


@functools.cache
def apply() -> None:
    """Apply the profile to contexts that have no node yet, unless the user has set a profile."""
    for variable, library, profile in _unconfigured():
        if not _load(library, _profile_xml(profile)):
            _log.warning(
                "this Fast DDS did not accept the node's profile, so best-effort subscribers may "
                "lose images; set %s=%s",
                *(variable, profile),
            )


def for_stack() -> dict[str, str]:
    """The environment that gives a stack on virtual time its own, smaller profile."""
    return {
        variable: str(profile.with_stem(f"{profile.stem}_stack"))
        for variable, _, profile in _unconfigured()
    }


def _unconfigured() -> Iterator[tuple[str, str, Path]]:
    """The variable, the library and our profile for the Fast DDS in use, if the user has set none."""
    for name in _PROFILES:
        if os.environ.get(f"{name}_DEFAULT_PROFILES_FILE"):
            return
        if Path(f"DEFAULT_{name}_PROFILES.xml").exists():
            return
    rclpy.get_rmw_implementation_identifier()  # This loads the middleware's libraries.
    loaded = Path("/proc/self/maps").read_bytes()
    for name, file in _PROFILES.items():
        if library := re.search(rb"/.*/lib%s\.so[.\d]*$" % name.lower().encode(), loaded, re.M):
            variable = f"{name}_DEFAULT_PROFILES_FILE"
            yield variable, os.fsdecode(library[0]), own_share() / "config" / file


def _profile_xml(profile: Path) -> bytes:
    """The profile, without our shared-memory transport if the user has chosen other transports."""
    root = ElementTree.parse(profile).getroot()
    if os.environ.get("FASTDDS_BUILTIN_TRANSPORTS", "") not in _WITH_SHARED_MEMORY:
        for profiles in root:
            for participant in profiles.findall(f"{{{_XML_NAMESPACE}}}participant"):
                profiles.remove(participant)
    for element in root.iter():
        element.tag = element.tag.removeprefix(f"{{{_XML_NAMESPACE}}}")
    return ElementTree.tostring(root)


def _load(path: str, xml: bytes) -> bool:
    try:
        library = ctypes.CDLL(path)
        instance = library[f"{_FACTORY}12get_instanceEv"]
        load = library[f"{_FACTORY}24load_XML_profiles_stringEPKcm"]
        set_default = library[
            f"{_FACTORY}27set_default_participant_qosERKNS1_20DomainParticipantQosE"
        ]
        from_profile = ctypes.c_char.in_dll(library, f"{_DDS}23PARTICIPANT_QOS_DEFAULTE")
    except (OSError, AttributeError, ValueError):
        return False
    instance.restype = ctypes.c_void_p
    factory = ctypes.c_void_p(instance())
    return not (
        load(factory, xml, ctypes.c_size_t(len(xml)))
        or set_default(factory, ctypes.byref(from_profile))
    )
