"""What the components that steer a driven entity have in common."""

from roqsim.core.scope import Scope
from roqsim.errors import InputError


def driven_mocap(scope: Scope, purpose: str) -> int:
    """The mocap index of the entity's root. `purpose` ends the error for an entity that is not driven."""
    if not scope.entity or scope.entity.motion != "driven":
        raise InputError(f"only an entity with `motion: driven` can {purpose}")
    return int(scope.model.body_mocapid[scope.frame().body])
