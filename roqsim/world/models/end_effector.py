"""Fitting a tool to an arm."""

from roqsim import geometry
from roqsim.core.config import Config, key
from roqsim.core.plan import FrameEdge
from roqsim.errors import InputError, NotFoundError
from roqsim.geometry import Vec3
from roqsim.inputs.resources import Resolver
from roqsim.physics import options
from roqsim.world.models import reshape
from roqsim.world.models.loading import load_model
from roqsim.world.models.model import Model
from roqsim.world.parsing.nodes import merged

_NAMING_KEYS = ("gripper_actuator", "gripper_joint", "site", "body", "camera")


class EndEffector(Config):
    model: str = key(
        ..., "The tool's model: a bundled name, a path, a URI or `package:name`.", min_length=1
    )
    site: str = key("attachment_site", "The site or link of the arm that carries the tool.")
    prefix: str = key("", "A prefix for the tool's names, if they clash with the arm's.")
    pos: Vec3 = key(geometry.ZERO, "Offset from the site, m.")
    rpy: Vec3 = key(geometry.ZERO, "Rotation from the site, rad.")
    replaces: str | tuple[str, ...] = key(
        (), "Bodies of the arm to remove first, such as its own tool."
    )

    def fit(self, arm: Model, resolver: Resolver) -> None:
        """Attach the tool, and merge its manifest's entries over the arm's."""
        tool = load_model(self.model, resolver)
        for name in (self.replaces,) if isinstance(self.replaces, str) else self.replaces:
            _remove(arm, name)
        spec = arm.spec
        pose = geometry.Pose(self.pos, geometry.from_rpy(*self.rpy))
        if not (spec.site(self.site) or spec.body(self.site)):
            raise NotFoundError("site", self.site, filter(None, (site.name for site in spec.sites)))
        body, pose = reshape.in_body(spec, spec.site(self.site) or spec.body(self.site), pose)
        reshape.prepare_root(tool, None)
        tool.root.mocap = False
        prefix, root = self.prefix, tool.root.name
        try:
            frame = body.add_frame(pos=pose.position, quat=pose.orientation)
            options.inherit(spec, tool.spec)
            options.attach(spec, tool.spec, prefix, frame)
            spec.copy().compile()
        except ValueError as error:
            cause = str(error).splitlines()[0]
            raise InputError(
                f"the tool cannot be attached ({cause}); try `prefix` or `replaces`"
            ) from None
        arm.links.append(FrameEdge(body.name, prefix + root, True))
        arm.links += (
            FrameEdge(prefix + link.parent, prefix + link.child, link.fixed) for link in tool.links
        )
        arm.home |= {prefix + joint: position for joint, position in tool.home.items()}
        if any("gripper_joint" in entry.config for entry in tool.entries):
            arm.foreign = tool.foreign
        for entry in tool.entries:
            for name in entry.config.keys() & _NAMING_KEYS:
                entry.config[name] = f"{prefix}{entry.config[name]}"
            if "geoms" in entry.config:
                entry.config["geoms"] = [f"{prefix}{name}" for name in entry.config["geoms"]]
            if twin := next((own for own in arm.entries if own.label == entry.label), None):
                twin.config = merged(twin.config, entry.config, deep=False)
            else:
                arm.entries.append(entry)


def _remove(arm: Model, name: str) -> None:
    spec = arm.spec
    if spec.body(name) is None:
        raise NotFoundError("body", name, (body.name for body in spec.bodies[2:]))
    spec.delete(spec.body(name))
    arm.links = [link for link in arm.links if spec.body(link.child) or spec.site(link.child)]
    arm.home = {joint: position for joint, position in arm.home.items() if spec.joint(joint)}
    for entry in arm.entries:
        gripper = entry.config.get("gripper_actuator")
        if gripper and spec.actuator(gripper) is None:
            stale = [name for name in entry.config if name.startswith("gripper_")]
            entry.config = entry.config.without(*stale)
