"""A field for a path with a button to browse for it, and the dialog that the button opens."""

from collections.abc import Callable
from pathlib import Path

from mujoco.studio.dear_imgui import dear_imgui as imgui

from roqsim.errors import InputError
from roqsim.viewer.app import App
from roqsim.viewer.panels import widgets
from roqsim.viewer.tools.file_browser import FileBrowser, Wanted

_BUTTON = 2.2  # Ems.
_FOLDER, _FILE = "\uf07b", "\uf016"


class PathField:
    """`text` is the path as it was typed or chosen. `then` is called with a path that is chosen."""

    def __init__(
        self, app: App, label: str, text: str = "", then: Callable[[str], object] | None = None
    ) -> None:
        self._app, self._label, self.text, self._then = app, label, text, then

    def draw(
        self, hint: str, wanted: Wanted, reserve: float = 0.0, base: Path | None = None
    ) -> bool:
        """Returns whether Enter was hit. `base` is where a relative path starts."""
        entered, self.text = widgets.entry(self._label, hint, self.text, reserve + _BUTTON)
        imgui.SameLine()
        if imgui.Button(f"\uf07c###Browse {self._label}"):
            self._app.layout.browser = FileBrowser(
                wanted, self.text, base or Path.cwd(), self._take
            )
        imgui.SetItemTooltip("Browse")
        return entered

    def _take(self, path: str) -> None:
        self.text = path
        if self._then:
            self._then(path)


def dialog(app: App) -> None:
    if not (browser := app.layout.browser):
        return
    (width, height), em = app.controls.size, imgui.GetFontSize()
    size = min(32 * em, width - 8), min(26 * em, height - 8)
    with widgets.window("Files", (width / 2, height / 2), size, (0.5, 0.5)):
        imgui.SeparatorText(browser.wanted.title)
        for label, tip, folder in (
            ("\uf062###Up", "The parent folder", browser.folder.parent),
            ("\uf015###Home", "Your home folder", Path.home()),
            (f"{_FOLDER}###Working folder", "The working folder", Path.cwd()),
        ):
            widgets.button(app, label, browser.enter, folder, tip=tip)
            imgui.SameLine()
        imgui.TextWrapped(widgets.plain(str(browser.folder)))
        if browser.problem:
            widgets.note(browser.problem, widgets.RED)
        accepted = _listing(browser)
        hint = "This folder, or a path" if browser.wanted.kind == "folder" else "A name or a path"
        entered, browser.name = widgets.entry("Chosen name", hint, browser.name)
        if imgui.Button("Choose") or entered or accepted:
            _choose(app, browser)
        imgui.SameLine()
        if imgui.Button("Cancel"):
            app.layout.browser = None
        imgui.SameLine()
        widgets.check("Show all files", browser, "everything")


def _listing(browser: FileBrowser) -> bool:
    """Returns whether a file was double-clicked."""
    entries, accepted = browser.entries, False
    room = imgui.Vec2(0, -2 * imgui.GetFrameHeightWithSpacing())
    with widgets.scope(widgets.plain(str(browser.folder)[-300:])):  # Each has its own scrolling.
        imgui.BeginChild("entries", room, imgui.ChildFlags.Borders)
        clipper = imgui.ListClipper()
        clipper.Begin(len(entries))
        while clipper.Step():
            for index in range(clipper.DisplayStart, clipper.DisplayEnd):
                entry = entries[index]
                label = f"{_FOLDER if entry.is_folder else _FILE}  {widgets.plain(entry.name)}"
                chosen = entry.name == browser.name and not entry.is_folder
                if imgui.Selectable(f"{label}##{index}", chosen):
                    browser.click(entry)
                twice = imgui.IsItemHovered() and imgui.IsMouseDoubleClicked(imgui.MouseButton.Left)
                accepted |= chosen and twice
        imgui.EndChild()
    return accepted


def _choose(app: App, browser: FileBrowser) -> None:
    try:
        path = browser.chosen()
    except InputError as error:
        browser.problem = str(error)
        return
    if path:
        app.layout.browser = None
        app.notices.attempt(browser.then, path)
