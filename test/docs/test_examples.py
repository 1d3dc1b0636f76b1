"""The manual's examples work as a reader would paste them.

Each page runs from top to bottom in a new folder, which has the checkout's `examples` and `worlds`.

- A block whose first line is `# NAME.EXT` or `<!-- NAME.EXT -->` is written to that file. Another
  block of the page must name the file.
- An `sh` or a `python` block runs in a process of its own, and must exit with 0.
- A `text` block shows consecutive lines that the last example printed. `...` stands for any text.
- The port 8080 is replaced with a free one.

Any other block fails the test. A comment on the line before a block changes these rules:

    <!-- not run: REASON -->     The block is skipped. Its `roqsim` command lines must still parse.
    <!-- exit code: N -->        The example must exit with N.
    <!-- ready at: TEXT -->      The example keeps running, as in another terminal. The page goes on
                                 once the example has printed TEXT.
    <!-- Ctrl+C -->              On its own, this ends what keeps running, as the page's end does.
"""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from docs.pages import PAGES, blocks
from support import domains
from support.paths import ROOT

INTERPRETERS = {"sh": ["bash", "-e", "-o", "pipefail", "-c"], "python": [sys.executable, "-c"]}
PATIENCE = 120
INTERRUPTED = (0, 130, -signal.SIGINT)


class Example:
    """One running block."""

    def __init__(self, block, folder, environment):
        self.place = block.place
        self._log = folder.parent / f"{block.place}.log"
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [*INTERPRETERS[block.language], block.text],
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def output(self):
        return self._log.read_text(encoding="utf-8")

    def wait_for_text(self, text):
        deadline = time.monotonic() + PATIENCE
        while text not in self.output:
            waiting = self._process.poll() is None and time.monotonic() < deadline
            assert waiting, f"{self.place} did not print {text!r}:\n{self.output}"
            time.sleep(0.02)

    def wait_for_exit(self, *codes):
        code = self._process.wait(PATIENCE)
        assert code in codes, f"{self.place} exited with {code}:\n{self.output}"

    def interrupt(self):
        assert self._process.poll() is None, f"{self.place} ended by itself:\n{self.output}"
        os.killpg(self._process.pid, signal.SIGINT)
        self.wait_for_exit(*INTERRUPTED)

    def kill(self):
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()


def shows(shown, output):
    """Whether `shown` is consecutive lines of `output`, apart from `...` and the width of spaces."""

    def tidy(text):
        return "\n".join(" ".join(line.split()) for line in text.splitlines() if line.strip())

    pieces = re.split(r"\n?\.\.\.\n?", tidy(shown))
    pattern = "^" + ".*?".join(map(re.escape, pieces)) + "$"
    return re.search(pattern, tidy(output), re.MULTILINE | re.DOTALL) is not None


def follow(page_blocks, folder, environment):
    """Do what a reader of these blocks does."""
    last, running = None, []
    with contextlib.ExitStack() as cleanup:
        for block in page_blocks:
            if block.mark("not run"):
                continue
            if block.comment == "Ctrl+C" and not block.language:
                while running:
                    running.pop().interrupt()
            elif name := block.file_name:
                used = any(name in other.text for other in page_blocks if other.file_name != name)
                assert used, f"{block.place}: no example uses {name}"
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_text(block.text, encoding="utf-8")
            elif block.language in INTERPRETERS:
                last = Example(block, folder, environment)
                cleanup.callback(last.kill)
                if text := block.mark("ready at"):
                    last.wait_for_text(text)
                    running.append(last)
                else:
                    last.wait_for_exit(int(block.mark("exit code") or 0))
            elif block.language == "text" and last:
                assert shows(block.text, last.output), f"{block.place} differs from:\n{last.output}"
            else:
                pytest.fail(f"{block.place} is not run, and has no `<!-- not run: REASON -->`")
        while running:
            running.pop().interrupt()


@pytest.fixture
def folder(tmp_path):
    for name in ("examples", "worlds"):
        shutil.copytree(ROOT / name, tmp_path / "checkout" / name)
    return tmp_path / "checkout"


@pytest.fixture
def environment(tmp_path):
    """That of a terminal in which the virtual environment is active, on a ROS domain of its own."""
    domain, claim = domains.claim()
    with claim:
        yield os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONUNBUFFERED": "1",
            "ROS_DOMAIN_ID": str(domain),
            "XDG_CONFIG_HOME": str(tmp_path / "config"),
        }


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_of_a_page_work(page, folder, environment):
    page_blocks, port = blocks(page), free_port()
    for block in page_blocks:
        block.text = block.text.replace("8080", port)
        block.comment = block.comment.replace("8080", port)
    follow(page_blocks, folder, environment)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```sh\nfalse\ntrue\n```", "exited with 1"),
        ("<!-- exit code: 2 -->\n```sh\ntrue\n```", "exited with 0"),
        ("```python\nprint(0.55)\n```\n```text\n0.5\n```", "differs"),
        ("```yaml\nsim: {}\n```", "is not run"),
        ("<!-- not run -->\n```yaml\nsim: {}\n```", "is not run"),
        ("```yaml\n# world.yaml\nsim: {}\n```", "no example uses"),
        ("<!-- ready at: playing -->\n```sh\ntrue\n```", "did not print"),
    ],
)
def test_a_wrong_example_is_noticed(text, complaint, write, folder):
    with pytest.raises((AssertionError, pytest.fail.Exception), match=complaint):
        follow(blocks(write("page.md", text)), folder, os.environ)
