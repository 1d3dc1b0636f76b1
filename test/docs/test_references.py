"""The manual's links lead somewhere, and its reference tables have all that the code has."""

import dataclasses
import enum
import re
import shlex
from urllib.parse import urlsplit

import pytest

from roqsim.stream import requests

from docs import command_reference
from docs.pages import PAGES, anchors, blocks, code_spans, links
from support.paths import ROOT

DOCS = ROOT / "docs"
SOURCES = ("roqsim", "roqsim_ros_bridge", "scenario_execution_roqsim")
# Other ways to start a command, by the start of their command lines.
ALIASES = {
    "ros2 run roqsim_ros_bridge ": "",
    "python -m roqsim_ros_bridge.run_": "roqsim_",
}
# Those of pip, colcon, scenario-execution, ROS and Gazebo.
OTHER_PROGRAMS_FLAGS = {
    *("--editable", "--symlink-install", "--simulation", "--params-file", "--iterations"),
}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


@pytest.fixture(scope="module")
def commands():
    return command_reference.commands()


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.stem)
def test_links_lead_to_files_and_headings(page):
    broken = []
    for link in links(page):
        url = urlsplit(link)
        target = page.parent / url.path if url.path else page
        if url.scheme:
            continue
        if not target.exists() or (url.fragment and url.fragment not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_links_to_every_page():
    linked = {ROOT / link for link in links(ROOT / "README.md")}
    assert set(DOCS.glob("*.md")) - linked == set()


def test_the_page_of_commands_is_current():
    page = (DOCS / "commands.md").read_text(encoding="utf-8")
    assert page == command_reference.markdown(), "run `make docs`"


@each_page
def test_command_lines_parse_even_if_they_are_not_run(page, commands):
    scripts = [b.text for b in blocks(page) if b.language == "sh" and b.mark("not run")]
    for line in "".join(scripts).replace("\\\n", " ").splitlines():
        for alias, start in ALIASES.items():
            line = line.replace(alias, start)
        if line.startswith("roqsim"):
            [name] = [name for name in commands if f"{line} ".startswith(f"{name} ")]
            own_flags = line.removeprefix(name).partition("--ros-args")[0]
            commands[name].parse_args(shlex.split(own_flags, comments=True))


@each_page
def test_the_flags_in_the_text_exist(page, commands):
    actions = [action for parser in commands.values() for action in parser._actions]
    known = {flag for action in actions for flag in action.option_strings}
    spans = [span for span in code_spans(page) if span.startswith(("--", "roqsim"))]
    named = set(re.findall(r"--[a-z][\w-]*", " ".join(spans)))
    assert named - known - OTHER_PROGRAMS_FLAGS == set()


def test_every_variable_is_documented():
    text = "".join(p.read_text("utf-8") for name in SOURCES for p in (ROOT / name).rglob("*.py"))
    read = set(re.findall(r"ROQSIM_[A-Z_]+", text))
    private = {"ROQSIM_CAMPAIGN_WORKER", "ROQSIM_VIRTUAL_TIME"}  # They mark our child processes.
    documented = {span for span in code_spans(DOCS / "environment.md") if span in read}
    assert documented == read - private


def test_every_field_of_a_request_is_documented():
    rows = (DOCS / "stream-client.md").read_text(encoding="utf-8").splitlines()
    missing = []
    for name, kind in vars(requests).items():
        if not isinstance(kind, type) or kind.__module__ != requests.__name__:
            continue
        if issubclass(kind, enum.Enum):
            wanted = [f"`{name}.{member}`" for member in kind.__members__]
            missing += [text for text in wanted if not any(text in row for row in rows)]
            continue
        fields = getattr(kind, "_fields", None) or [f.name for f in dataclasses.fields(kind)]
        wanted = [f"| `{name}({', '.join(fields)})` |"]
        missing += [text for text in wanted if not any(row.startswith(text) for row in rows)]
        missing += [
            f"{name}.{field}"
            for field in fields
            if not any(f"`{field}`" in row for row in rows if f"`{name}" in row)
        ]
    assert missing == []
