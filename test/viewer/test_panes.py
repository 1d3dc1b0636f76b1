"""The processes, the saved layout and the one port of split panes. test_browser.py has the page."""

import json
import urllib.error
import urllib.request
from contextlib import closing

import psutil
import pytest
import yaml
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from roqsim.stream import Server
from roqsim.viewer.display.page import Page
from roqsim.viewer.panes.host import Host
from roqsim.viewer.settings import Preferences, settings_path

from support.viewer import PATIENCE, Running, gone, until


def save(text):
    settings_path().parent.mkdir(parents=True, exist_ok=True)
    settings_path().write_text(text)


def test_a_saved_layout_reconnects_behind_one_guarded_port(held, start, write, profile):
    servers = []
    for _ in range(2):
        running = Running(write("empty.xml", "<mujoco/>"), paused=True)
        running.session.attach(server := Server(running.session, 0, profile=profile))
        held.enter_context(running)
        servers.append(server)
    first, second = ({"connect": f"127.0.0.1:{server.port}"} for server in servers)
    panes = {"split": "down", "ratio": 0.3, "first": first, "second": second}
    save(yaml.safe_dump({"recent_connections": [second["connect"]], "panes": panes}))
    process, address = start("viewer", "--wire", f"discovery_port={profile.discovery_port}")
    until(lambda: all(server.connected for server in servers))

    sockets = address.replace("http", "ws")
    with connect(f"{sockets}/panes", origin=address, proxy=None) as page:
        news = until(lambda: len((n := json.loads(page.recv(PATIENCE)))["ready"]) == 2 and n)
        layout = news["layout"]
        assert (layout["side"], layout["ratio"]) == ("down", 0.3)
        for message in ("nonsense", "[1, NaN]", json.dumps([layout["number"], 7.5])):
            page.send(message)
        until(
            lambda: yaml.safe_load(settings_path().read_text())["panes"] == panes | {"ratio": 0.95}
        )
    pane = f"pane/{layout['second']}"
    with connect(f"{sockets}/{pane}/state", origin=address, proxy=None) as own:
        assert own.recv(PATIENCE)
    for path in ("panes", f"{pane}/state", f"{pane}/ui"):
        with pytest.raises(InvalidStatus, match="403"):
            connect(f"{sockets}/{path}", origin="http://localhost.example", proxy=None)
    for path in ("", f"{pane}/", f"{pane}/model"):
        with urllib.request.urlopen(f"{address}/{path}") as reply:
            assert reply.headers["Content-Security-Policy"] == "frame-ancestors 'self'"
            assert "Access-Control-Allow-Origin" not in reply.headers
    with pytest.raises(urllib.error.HTTPError, match="404") as refusal:
        urllib.request.urlopen(f"{address}/pane/99/")
    refusal.value.close()

    (child,) = process.children()
    listening = [c.laddr.ip for c in child.net_connections("tcp") if c.status == "LISTEN"]
    assert listening == ["127.0.0.1"]
    process.kill()
    until(lambda: gone(child))


def test_a_runs_pane_stays_and_a_pane_that_dies_is_closed(held, live):
    save("panes: {split: right, first: {}, second: {}}")
    _, viewer = live(paused=True)
    app, page, others = viewer.app, Page(), psutil.Process().children()
    host = Host(app, page)
    held.callback(host.close)
    app.after_update = host.update
    assert page.layout == 1
    app.requests += "split down", "close"
    viewer.frame()
    assert (page.layout["side"], page.layout["first"], app.closable) == ("down", 1, False)
    (child,) = set(psutil.Process().children()) - set(others)
    child.kill()
    viewer.until(lambda: viewer.shows("a pane was closed"))
    assert (page.layout, app.settings.panes.split) == (1, "right")
    until(lambda: not child.is_running())


def test_the_first_pane_gives_its_place_and_its_process_serves_on(blind, recording):
    viewer, page, others = blind(), Page(), psutil.Process().children()
    app = viewer.app
    app.opener.replay(recording)
    with closing(Host(app, page)) as host:
        app.after_update = host.update
        app.requests += "close", "split right", "close"  # The only pane cannot be closed.
        viewer.frame()
        (child,) = set(psutil.Process().children()) - set(others)
        assert (page.layout, app.source.name, app.running) == (2, "", True)
    assert not child.is_running()


def nested(count):
    return {"split": "right", "first": {}, "second": nested(count - 1)} if count > 1 else {}


@pytest.mark.parametrize(
    ("panes", "fault"),
    [
        ({"split": "right", "first": {}}, "a split has"),
        ({"connect": "nonsense"}, "is not HOST:PORT"),
        (nested(9), "8 panes at most"),
        (nested(2) | {"ratio": float("nan")}, "finite"),
    ],
)
def test_a_bad_layout_is_reported_and_left_out(panes, fault):
    save(yaml.safe_dump({"panes": panes, "theme": "light"}))
    complaints = []
    settings = Preferences(settings_path(), complaints.append, save=False).values
    assert (settings.panes, settings.theme) == (None, "light")
    assert fault in complaints[0]
