"""Weather and the time of day in `roqsim render`."""

import math

import numpy as np
import pytest
from pytest import approx

from roqsim.errors import InputError
from roqsim.shots import read_shots, render_args

from support.pictures import FOCAL, HEIGHT, WIDTH

# The camera `west` is 1 m above a grey floor, and 10 m from a black wall that fills the middle.
FIELD = """
<mujoco><worldbody>
  <geom type="plane" size="0 0 1" rgba=".4 .4 .4 1"/>
  <geom type="box" size=".5 1 1" pos="-10.5 0 1" rgba="0 0 0 1"/>
  <camera name="west" pos="0 0 1" xyaxes="0 1 0 0 0 1"/>
</worldbody></mujoco>
"""
MIDDLE, SKY, GROUND = np.s_[HEIGHT // 2, WIDTH // 2], np.s_[:30], np.s_[-20:]


@pytest.fixture
def field(render, write):
    path = write("field.xml", FIELD)
    return lambda flags: render(path, "--camera west", flags)["pictures"][0]


@pytest.mark.parametrize("backend", [pytest.param("", marks=pytest.mark.gl), "off"])
def test_fog_leaves_the_contrast_that_its_visibility_means(field, monkeypatch, backend):
    if backend:
        monkeypatch.setenv("MUJOCO_GL", backend)
    picture = field("--weather fog")
    wall, sky = ((picture[place] / 255) ** 2.2 for place in (MIDDLE, np.s_[0, 0]))
    assert 1 - wall / sky == approx([0.05 ** (10 / 35)] * 3, abs=0.02)  # Koschmieder's law.


@pytest.mark.gl
def test_each_weather_has_its_marks(field):
    clear, haze, overcast, rain, snow, night = (
        field(f"--weather {kind}")
        for kind in ("clear", "haze", "overcast", "rain", "snow", "night")
    )

    def blueness(picture):
        return np.mean(picture[SKY][..., 2] - picture[SKY][..., 0])

    def streaks(picture):
        across, down = (np.abs(np.diff(picture[GROUND], axis=axis)).mean() for axis in (1, 0))
        return across / (down + 0.1)

    assert blueness(clear) > 2 * blueness(haze) > 2 * blueness(overcast)
    assert haze[MIDDLE].min() > clear[MIDDLE].max() + 50
    assert overcast[SKY][..., 0].std(axis=1).mean() > 2  # Clouds.
    assert streaks(rain) > 1.5 > streaks(overcast)
    assert (
        np.median(rain[GROUND]) < np.median(overcast[GROUND]) < 130 < 200 < np.median(snow[GROUND])
    )
    assert night.mean() < 35 < night[SKY][..., 0].max()  # Stars.


@pytest.mark.gl
def test_the_sun_sets_in_the_west(field):
    """At an equinox, the sun is 15° of its circle from due west at 17:00. The circle leans by 40°."""
    angle, lean = math.radians(15), math.radians(40)
    right, up = -math.tan(angle) * math.sin(lean), math.tan(angle) * math.cos(lean)
    rows, columns = np.nonzero(field("--time-of-day 17:00")[..., 1] > 250)
    expected = WIDTH / 2 + FOCAL * right, HEIGHT / 2 - FOCAL * up
    assert (columns.mean() + 0.5, rows.mean() + 0.5) == approx(expected, abs=1)


@pytest.mark.gl
def test_snow_falls_with_simulated_time_and_repeats(render, glide):
    first, again, later = (
        render("--state", glide, "--weather snow --camera top --at", at)["pictures"][0]
        for at in (0.2, 0.2, 0.4)  # Nothing in the scene moves yet.
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, later)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--weather hail", "invalid choice"),
        ("--time-of-day 24:01", "from 0:00 to 24:00"),
        ("--time-of-day nan", "from 0:00 to 24:00"),
        ("--weather night --time-of-day 12", "a clear midnight"),
    ],
)
def test_bad_weather_is_refused(run, flags, cause):
    code, _, error = run("render", "turtlebot4", *flags.split())
    assert (code, cause in error) == (2, True)


def test_a_shot_has_weather(write):
    shot = "{state: run.npz, png: a.png, weather: rain, time_of_day: %s}"
    words = render_args(read_shots(write("shots.yaml", shot % "17:30"))[0])
    assert words[-4:] == ["--weather", "rain", "--time-of-day", "17:30"]
    with pytest.raises(InputError, match="from 0:00 to 24:00"):
        read_shots(write("shots.yaml", shot % 25))
