"""A viewer in the test's own process, worked by hand: with no display, or through a browser."""

import io
import os
import shutil
import socket
import threading
import time
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import psutil
import pytest
from mujoco.studio import ux
from mujoco.studio.dear_imgui import dear_imgui as imgui
from mujoco.studio.implot import implot
from PIL import Image

from roqsim.core import commands
from roqsim.core.commands import RunState
from roqsim.core.pacing import Pacer
from roqsim.inputs.resources import Resolver
from roqsim.session import runner
from roqsim.session.session import Session
from roqsim.viewer import loop
from roqsim.viewer.display import imgui_contexts
from roqsim.viewer.panels import Panels
from roqsim.viewer.process.feed import TakeSettings, ViewerFeed
from roqsim.viewer.process.pipe import Pipe
from roqsim.viewer.sources.live import Live
from roqsim.viewer.tools.controls import Controls
from roqsim.world.loader import load_world

PATIENCE = 120
CRATE_FRONT = (0, -0.25, 0.25)  # In the world of the `yard` fixture.
_BUTTONS = ("Button", "Selectable", "RadioButton")
_FIELDS = (
    *("Checkbox", "SliderFloat", "SliderInt", "DragFloat", "DragFloatN", "InputText"),
    *("InputTextWithHint", "InputDouble", "InputFloat", "Combo"),
)
_TEXTS = ("TextUnformatted", "TextWrapped", "TextDisabled", "TextColored", "SeparatorText")


def need(*programs):
    """The paths of programs that a test cannot do without."""
    if missing := [name for name in programs if not shutil.which(name)]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {', '.join(missing)}")
    return [shutil.which(name) for name in programs]


def until(condition, meanwhile=lambda: time.sleep(0.02)):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        meanwhile()
    return result


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def names(viewer):
    return [item.name for item in viewer.app.scene.objects.items]


class Running:
    """A world that plays on a thread. `source` is a viewer's line to it."""

    def __init__(self, target, *, paused=False, manual=False, takes=None):
        self.session = Session(load_world(str(target), [], Resolver()))
        self.session.run_state = RunState.PAUSED if paused else RunState.PLAYING
        if manual:
            self.session.simulation.use_manual_control()
        ours, theirs = socket.socketpair()
        self.session.attach(ViewerFeed(self.session, Pipe(ours), TakeSettings(takes)))
        self.source = Live(Pipe(theirs))
        self.thread = threading.Thread(target=self._play)

    def _play(self):
        with self.session:
            runner.run(self.session, Pacer(1.0), resilient=True)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.session.submit(commands.SetRunState(RunState.QUITTING))
        self.thread.join()
        self.source.close()

    def ask(self, command):
        return self.session.submit(command).result(PATIENCE)

    def state(self, name):
        return self.ask(commands.GetEntityState(name))

    @property
    def step(self):
        return self.session.simulation.state.step


class Widgets:
    """Notes each widget's last place and value, and all text. It can also work a widget itself.

    A widget's name is what follows `###`, or else its label without the hidden part.
    """

    def __init__(self, monkeypatch, *, unfold):
        self.boxes, self.texts, self.inputs, self.values = {}, [], {}, {}
        self._unfold = unfold
        for name in (*_BUTTONS, *_FIELDS, "BeginTabItem", "CollapsingHeader"):
            monkeypatch.setattr(imgui, name, self._watching(name, getattr(imgui, name)))
        for name in _TEXTS:
            monkeypatch.setattr(imgui, name, self._reading(getattr(imgui, name)))

    def _reading(self, draw):
        def read(*arguments):
            self.texts.append(arguments[-1])
            del self.texts[:-1000]
            draw(*arguments)

        return read

    def _watching(self, kind, draw):
        def watched(label, *arguments):
            name = label.partition("###")[2] or label.removeprefix("##").partition("##")[0]
            name = name.partition("  ")[2] or name  # Less its icon.
            if kind == "CollapsingHeader" and self._unfold:
                imgui.SetNextItemOpen(True)
            if kind == "BeginTabItem" and self.inputs.pop(f"tab {name}", False):
                arguments = (int(imgui.TabItemFlags.SetSelected),)
            result = draw(label, *arguments)
            if kind in _FIELDS:
                self.values[name] = result[1]
            low, high = imgui.GetItemRectMin(), imgui.GetItemRectMax()
            self.boxes[f"tab {name}" if kind == "BeginTabItem" else name] = (
                low.x,
                low.y,
                high.x,
                high.y,
            )
            if name in self.inputs and kind in _BUTTONS + _FIELDS:
                given = self.inputs.pop(name)
                if kind == "Combo":
                    given = arguments[1].index(given)
                return True if kind in _BUTTONS else (True, given)
            return result

        return watched


class Blind:
    """The app and its real panels, in an ImGui context that nothing displays."""

    inset = 0.0

    def __init__(self, app, monkeypatch):
        self.app, self.uploads = app, []
        self.widgets = Widgets(monkeypatch, unfold=True)
        self._context = imgui.CreateContext()
        imgui.SetCurrentContext(self._context)
        implot.set_imgui_context(self._context)
        self._plots = implot.CreateContext()
        ux.set_imgui_context(self._context)
        ux.set_implot_context(self._plots)
        implot.set_implot_context(self._plots)
        imgui.GetIO().BackendFlags = int(imgui.BackendFlags.RendererHasTextures)
        imgui.GetIO().DisplaySize = imgui.Vec2(*app.options.size)
        self._panels = Panels(app, self)
        self.controls = Controls(1 / 60, app.options.size)

    def close(self):
        implot.DestroyContext(self._plots)
        imgui.DestroyContext(self._context)
        imgui_contexts.forget()
        self.app.close()

    def upload(self, texture, pixels):
        self.uploads.append(pixels)
        return 1

    def frame(self, **changes):
        """`hit` and `wheel` last for this frame, and the other changes until further notice."""
        self.widgets.boxes.clear()
        self.widgets.texts.clear()
        controls = replace(self.controls, **changes)
        self.controls = replace(controls, hit=frozenset(), wheel=0.0)
        imgui.NewFrame()
        self.app.update(controls)
        self._panels.draw()
        imgui.Render()

    def until(self, condition):
        def wait():
            time.sleep(0.01)
            self.frame()

        return until(condition, wait)

    def set(self, name, value=True):
        """Give a widget a value, or press it."""
        self.widgets.inputs[name] = value
        self.until(lambda: name not in self.widgets.inputs)
        self.frame()

    def press(self, *names):
        for name in names:
            self.set(name)

    def key(self, name, *, shift=False, ctrl=False):
        self.frame(hit={name}, shift=shift, ctrl=ctrl)
        self.frame(shift=False, ctrl=False)

    def pixel(self, point):
        return tuple(self.app.viewport.project(point))

    def grab(self, pixel, button="MouseLeft", **modifiers):
        self.frame(pointer=pixel, hit={button}, held={button}, **modifiers)

    def release(self):
        self.frame(held=frozenset(), shift=False, ctrl=False)

    def click(self, point):
        self.grab(self.pixel(point))
        self.release()

    def shows(self, text):
        return any(text in shown for shown in self.widgets.texts)


# Drawing in software takes every core, so the page gets a frame only now and then.
_FEW_FRAMES = """{
    const request = requestAnimationFrame;
    requestAnimationFrame = (draw) => setTimeout(() => request(draw), 100);
}"""


class Browser:
    """Headless Chromium. Its pictures have half the size of its page."""

    def __init__(self, folder, size=(720, 480)):
        from selenium import webdriver

        chromium, driver = need("chromium", "chromedriver")
        options = webdriver.ChromeOptions()
        options.binary_location = chromium
        flags = (
            "headless disable-quic no-first-run disable-background-networking disable-sync "
            "disable-component-update use-angle=swiftshader enable-unsafe-swiftshader "
            "force-device-scale-factor=0.5"
        )
        for flag in (
            *flags.split(),
            f"user-data-dir={folder}",
            *["no-sandbox"] * (os.geteuid() == 0),
        ):
            options.add_argument(f"--{flag}")
        self._driver = webdriver.Chrome(options, webdriver.ChromeService(driver))
        self._send("Page.addScriptToEvaluateOnNewDocument", source=_FEW_FRAMES)
        screen = {"width": size[0], "height": size[1], "deviceScaleFactor": 0, "mobile": False}
        self._send("Emulation.setDeviceMetricsOverride", **screen)

    def _send(self, command, **arguments):
        return self._driver.execute_cdp_cmd(command, arguments)

    def close(self):
        self._driver.quit()

    def visit(self, address):
        self._driver.get(address)

    def mouse(self, kind, pixel, button="left"):
        x, y = map(float, pixel)
        held = {"button": button, "clickCount": 1} if button else {}
        self._send("Input.dispatchMouseEvent", type=f"mouse{kind}", x=x, y=y, **held)

    def click(self, pixel):
        self.mouse("Moved", pixel, None)
        self.mouse("Pressed", pixel)
        self.mouse("Released", pixel)

    def evaluate(self, expression):
        return self._driver.execute_script(f"return {expression}")

    def key(self, key):
        from selenium.webdriver import ActionChains

        ActionChains(self._driver).send_keys(key).perform()

    def hold(self, key, *, down):
        from selenium.webdriver import ActionChains

        chain = ActionChains(self._driver)
        (chain.key_down if down else chain.key_up)(key).perform()

    @property
    def title(self):
        return self._driver.title

    def drop(self, path):
        files = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
        for kind in ("dragEnter", "dragOver", "drop"):
            self._send("Input.dispatchDragEvent", type=kind, x=400, y=200, data=files)

    def picture(self):
        return Image.open(io.BytesIO(self._driver.get_screenshot_as_png())).convert("RGB")


class InBrowser:
    """The app, served to a browser whose real mouse works it."""

    def __init__(self, app, browser, monkeypatch):
        self.app, self.browser = app, browser
        self.widgets = Widgets(monkeypatch, unfold=False)
        self.address, self.frames = None, 0
        draw = Panels.draw

        def counted(panels):
            draw(panels)
            self.frames += 1

        monkeypatch.setattr(Panels, "draw", counted)

    @contextmanager
    def serving(self):
        def serve():
            screen = loop.open_screen(self.app.options)
            try:
                self.address = screen.address
                loop.run(self.app, screen)
            finally:
                screen.close()
                self.app.close()

        (thread := threading.Thread(target=serve)).start()
        try:
            self.browser.visit(until(lambda: self.address))
            until(lambda: self.widgets.boxes and (self.app.scene or not self.app.source.name))
            yield self
            self.browser.visit("about:blank")
        finally:
            self.app.quit()
            thread.join()

    def finish_frames(self, count):
        """Wait for the end of that many frames, of which the first may have begun."""
        last = self.frames + count
        until(lambda: self.frames >= last or not self.app.running)

    def box(self, name):
        """A window that fits its contents is somewhere else in its first frames."""

        def at_rest():
            before = self.widgets.boxes.pop(name, None)
            return before if before == until(lambda: self.widgets.boxes.get(name)) else None

        try:
            return until(at_rest)
        except AssertionError:
            pytest.fail(
                f"{name!r} was not drawn, with {self.app.layout}: {list(self.widgets.boxes)}"
            )

    def spot(self, name, share=0.5):
        left, top, right, bottom = self.box(name)
        return left + share * (right - left), (top + bottom) / 2

    def move(self, pixel, button=None):
        self.browser.mouse("Moved", pixel, button)
        until(lambda: np.allclose(self.app.controls.pointer, pixel, atol=1.5))

    def drag(self, *pixels):
        """With one pixel, it is a click."""
        self.move(pixels[0])
        self.browser.mouse("Pressed", pixels[0])
        until(lambda: "MouseLeft" in self.app.controls.held)
        for pixel in pixels[1:]:
            self.move(pixel, "left")
        self.browser.mouse("Released", pixels[-1])
        until(lambda: "MouseLeft" not in self.app.controls.held)

    def click(self, name):
        self.drag(self.spot(name))

    def shows(self, text):
        return any(text in shown for shown in list(self.widgets.texts))
