"""The Connection tab: what is open, the servers that were found, and opening a file."""

from mujoco.studio.dear_imgui import dear_imgui as imgui

from roqsim.inputs.suffixes import MODEL_SUFFIXES, WORLD_SUFFIXES
from roqsim.viewer.app import App
from roqsim.viewer.opening import REPLAY_SUFFIXES
from roqsim.viewer.panels import widgets
from roqsim.viewer.panels.files import PathField
from roqsim.viewer.panels.widgets import button, section
from roqsim.viewer.sources.live import Child
from roqsim.viewer.sources.servers import Connection
from roqsim.viewer.sources.source import Source
from roqsim.viewer.tools.file_browser import Wanted

_FILE = Wanted("Open a file", "file", WORLD_SUFFIXES + MODEL_SUFFIXES + REPLAY_SUFFIXES)
_FOLDER = Wanted("Add a resource folder", "folder")


class ConnectionPanel:
    def __init__(self, app: App) -> None:
        self._app = app
        self._address = self._last_address = ""
        self._file = PathField(app, "File", then=app.opener.open)
        self._folder = PathField(app, "Folder", then=app.opener.add_folder)

    def draw(self) -> None:
        app, source = self._app, self._app.source
        imgui.SeparatorText("Connection")
        status = f"{source.name}: {source.status}" if source.name else source.status
        widgets.note(status, widgets.GREEN if source.healthy else widgets.AMBER)
        if app.attached:
            widgets.note(
                "This viewer belongs to its run. Another one can connect to servers and open files."
            )
            button(app, "New viewer", app.opener.open_another)
            return
        self._endpoint()
        if section("Servers"):
            self._servers()
        if section("Open a file"):
            entered = self._file.draw("World, model, .npz or .rrtcs", _FILE, 4)
            imgui.SameLine()
            if imgui.Button("Open") or entered:
                app.notices.attempt(app.opener.open, self._file.text)
            widgets.note("Or drop one on the viewer.")
        if section("Resource folders", opened=False):
            self._folders()

    def _endpoint(self) -> None:
        app, opener = self._app, self._app.opener
        if opener.address != self._last_address:
            self._address = self._last_address = opener.address
        entered, self._address = widgets.entry("Address", "HOST:PORT", self._address, 7.2)
        imgui.SameLine(0, 0)
        if imgui.BeginCombo("##Recent", "", imgui.ComboFlags.NoPreview):
            known = *app.settings.recent_connections, *app.options.endpoints
            for address in dict.fromkeys(known):
                if imgui.Selectable(widgets.plain(address)):
                    self._address = address
            imgui.EndCombo()
        imgui.SameLine()
        if imgui.Button("Connect") or entered:
            app.notices.attempt(opener.connect, self._address)
        widgets.settings(app, "auto_connect")
        imgui.SetItemTooltip("Connect at the start, and again whenever the server is lost")
        if app.source.name:
            verb = "Disconnect" if isinstance(app.source, Connection) else "Close"
            if isinstance(app.source, Child) and not app.source.inspects:
                verb = "Stop"
            imgui.SameLine()
            button(app, verb, app.show, Source())
        imgui.SameLine()
        button(
            app, "New viewer", opener.open_another, tip="To watch another server at the same time"
        )

    def _servers(self) -> None:
        app = self._app
        if not (servers := app.opener.servers()):
            hint = "No server was found. Start one with roqsim sim --serve."
            widgets.note(app.opener.discovery_problem or hint)
            return
        flags = int(imgui.TableFlags.RowBg) | int(imgui.TableFlags.SizingStretchProp)
        if not imgui.BeginTable("servers", 4, flags):
            return
        for title in ("Name", "Address", "Computer", "Status"):
            imgui.TableSetupColumn(title)
        imgui.TableHeadersRow()
        for server in servers[:100]:
            address = f"{server.host}:{server.port}"
            imgui.TableNextColumn()
            label = f"{widgets.plain(server.program)}###{address}"
            if imgui.Selectable(
                label, address == app.source.name, imgui.SelectableFlags.SpanAllColumns
            ):
                app.notices.attempt(app.opener.connect, address)
            imgui.SetItemTooltip(f"Protocol {server.version}, bound to {server.bind}")
            for text in (address, server.hostname):
                imgui.TableNextColumn()
                imgui.TextUnformatted(text)
            imgui.TableNextColumn()
            color, status = (
                (widgets.AMBER, "in use") if server.occupied else (widgets.GREEN, "free")
            )
            imgui.TextColored(imgui.Vec4(*color, 1), status)
        imgui.EndTable()

    def _folders(self) -> None:
        app, saved = self._app, self._app.settings.resource_dirs
        for folder in app.options.resource_dirs:
            widgets.note(folder)
        for number, folder in enumerate(saved):
            others = saved[:number] + saved[number + 1 :]
            button(app, f"\uf00d###Remove {number}", app.opener.set_folders, others)
            imgui.SameLine()
            imgui.TextWrapped(folder)
        entered = self._folder.draw("Where meshes and models are", _FOLDER, 3.5)
        imgui.SameLine()
        if imgui.Button("Add##folder") or entered:
            app.notices.attempt(app.opener.add_folder, self._folder.text.strip())
