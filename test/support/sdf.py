"""Short ways to write SDF."""

from support.urdf import tags


def sdf(*parts, version="1.9"):
    return f'<?xml version="1.0"?>\n<sdf version="{version}">\n' + "\n".join(parts) + "\n</sdf>\n"


def named(kind, name, *parts, **attributes):
    more = "".join(f' {key}="{value}"' for key, value in attributes.items())
    return f'<{kind} name="{name}"{more}>{"".join(parts)}</{kind}>'


def world(*parts, version="1.9", ground=True):
    """The first of `parts` is on line 4."""
    start = '<world name="w">' + (include("model://ground_plane") if ground else "")
    return sdf(start, *parts, "</world>", version=version)


def pose(*values, **attributes):
    more = "".join(f' {key}="{value}"' for key, value in attributes.items())
    return f"<pose{more}>{' '.join(map(str, (*values, *[0] * (6 - len(values)))))}</pose>"


def include(uri, *parts, **values):
    return f"<include>{tags(uri=uri, **values)}{''.join(parts)}</include>"


def shape(kind, **values):
    return f"<{kind}>{tags(**values)}</{kind}>"


CUBE = shape("box", size="1 1 1")


def solid(form=CUBE, *parts, look="", surface="", name="it"):
    """A collision and a visual of one form."""
    inner = f"{''.join(parts)}<geometry>{form}</geometry>"
    return named("collision", name, inner, surface) + named("visual", name, inner, look)


def inertial(mass, moment, *parts):
    moments = tags(ixx=moment, iyy=moment, izz=moment)
    return f"<inertial>{''.join(parts)}{tags(mass=mass, inertia=moments)}</inertial>"


def link(name, *parts):
    return named("link", name, *parts)


def model(name, *parts, **attributes):
    return named("model", name, *parts, **attributes)


def static(name, at=(), form=CUBE, **keys):
    return model(name, tags(static="true"), pose(*at), link("link", solid(form, **keys)))


def joint(name, kind, parent, child, *parts, axis=None, more=""):
    direction = f"<axis><xyz>{axis}</xyz>{more}</axis>" if axis else ""
    return named("joint", name, tags(parent=parent, child=child), *parts, direction, type=kind)


def friction(mu):
    return f"<surface><friction><ode>{tags(mu=mu, mu2=mu)}</ode></friction></surface>"


def lidar(*parts, topic="scan"):
    """Its four beams look back, right, ahead and left."""
    sweep = tags(samples=4, min_angle=-3.14159265359, max_angle=1.57079632679)
    beams = f"<scan><horizontal>{sweep}</horizontal></scan><range>{tags(min=0.05, max=30)}</range>"
    settings = tags(topic=topic, update_rate=10, lidar=beams)
    return named("sensor", "laser", *parts, settings, type="gpu_lidar")


def rover(name="rover", *parts):
    """Wheels of 0.05 m, 0.3 m apart, on an axle above the model's origin. The lidar is 0.2 m up.

    As in Gazebo's own examples, the wheel links are turned and their joints' axes are along z.
    """
    hull = solid(shape("box", size="0.3 0.2 0.06"), pose(-0.05, 0, 0.03))
    skid = solid(
        shape("sphere", radius=0.02), pose(-0.17, 0, -0.03), surface=friction(0), name="skid"
    )
    base = link("base", pose(0, 0, 0.05), inertial(4, 0.04, pose(-0.04)), hull, skid)
    mast = link("mast", pose(0, 0, 0.2), inertial(0.1, 1e-4), lidar())
    tyre = solid(shape("cylinder", radius=0.05, length=0.02))
    wheels = [
        link(side, pose(0, y, 0.05, -1.57079632679), inertial(0.1, 1e-4), tyre)
        + joint(f"{side}_joint", "revolute", "base", side, axis="0 0 1")
        for side, y in (("left", 0.15), ("right", -0.15))
    ]
    keys = tags(
        left_joint="left_joint", right_joint="right_joint", wheel_separation=0.3, wheel_radius=0.05
    )
    drive = named("plugin", "drive", keys, filename="gz-sim-diff-drive-system")
    return model(name, *parts, base, mast, joint("mast", "fixed", "base", "mast"), *wheels, drive)


def probe(x=0.0, y=0.0, z=0.5):
    """A lidar that hangs in the air. Its endpoint is `probe/scan`."""
    return model("probe", tags(static="true"), pose(x, y, z), link("link", lidar()))


def ranges(sim, name="probe"):
    """Back, right, ahead and left."""
    return list(sim.read(f"{name}/scan").ranges)
