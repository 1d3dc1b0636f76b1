import pytest
import yaml
from pytest import approx

from roqsim.viewer.settings import Preferences, Settings, settings_path


def opened(text, save=True):
    path, complaints = settings_path(), []
    if text is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text)
    return Preferences(path, complaints.append, save=save), complaints


def test_changes_reach_the_renderer_and_the_next_run(live):
    _, viewer = live(paused=True)
    viewer.press("tab Render")
    viewer.set("Quality", "ultra")
    viewer.set("Sun's pitch", -90.0)
    model = viewer.app.draw_model.model
    assert model.numeric("filament.shadows.map_size").data == [4096]
    assert model.light_dir[model.light_castshadow.argmax()] == approx((0, 0, -1))
    viewer.set("Shadows", False)
    viewer.until(settings_path().exists)
    viewer.app.preferences.flush(now=True)
    preferences, complaints = opened(None)
    assert (preferences.values, complaints) == (viewer.app.settings, [])
    assert (preferences.values.quality, preferences.values.shadow_type) == ("custom", "pcss")
    viewer.press("Reset rendering")
    assert viewer.app.settings == Settings()


def test_automatic_quality_is_not_saved_as_a_choice():
    preferences, _ = opened(None)
    preferences.choose_automatically("fast")
    preferences.change(ui_scale=1.5)
    preferences.flush(now=True)
    assert not preferences.values.shadows
    assert yaml.safe_load(settings_path().read_text()) == {"version": 1, "ui_scale": 1.5}


def test_numbers_are_clamped_and_sound_keys_outlast_bad_ones():
    text = b"ui_scale: 99\nexposre: 1\ntheme: pink\nbloom: .nan\ncontrast: 2\n"
    preferences, complaints = opened(text)
    assert preferences.values == Settings(ui_scale=2.5, contrast=2)
    assert [complaint.split(":")[1] for complaint in complaints] == ["2", "3", "4"]
    assert "did you mean 'exposure'" in complaints[0]


@pytest.mark.parametrize("text", [b"a: [", b"\xff\x00\x9c", b"- 1\n", b"background: 3"])
def test_a_damaged_file_is_reported_and_kept(blind, text):
    opened(text)
    viewer = blind()
    viewer.frame()
    assert viewer.shows("viewer.yaml")
    viewer.set("Auto-connect", False)
    viewer.app.preferences.flush(now=True)
    assert settings_path().with_suffix(".yaml.bad").read_bytes() == text
    assert opened(None)[0].values == Settings(auto_connect=False)


@pytest.mark.parametrize(("text", "save"), [(b"version: 2\n", True), (b"bloom: 1\n", False)])
def test_a_newer_file_and_no_save_settings_are_never_written(text, save):
    preferences, _ = opened(text, save)
    preferences.change(ui_scale=2.0)
    preferences.flush(now=True)
    assert settings_path().read_bytes() == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (b"shadows: false\nquality: high", (False, 4096)),
        (b"quality: high\nshadows: false", (False, 4096)),
        (b"shadows: true", (True, 2048)),
    ],
)
def test_a_stated_key_wins_over_the_preset_wherever_it_stands(text, expected):
    preferences, _ = opened(text)
    preferences.choose_automatically("fast")
    assert (preferences.values.shadows, preferences.values.shadow_resolution) == expected


def test_two_viewers_keep_each_others_changes():
    (first, _), (second, _) = opened(None), opened(None)
    first.change(ui_scale=2.0, quality="ultra")
    first.flush(now=True)
    second.change(theme="light")
    second.flush(now=True)
    saved = {"version": 1, "quality": "ultra", "theme": "light", "ui_scale": 2}
    assert yaml.safe_load(settings_path().read_text()) == saved


def test_a_resource_folder_may_start_at_home(blind, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    opened(b"resource_dirs: [~/config, /" + b"x" * 300 + b"]")
    assert blind().app.opener.folders == [str(tmp_path / "config")]
