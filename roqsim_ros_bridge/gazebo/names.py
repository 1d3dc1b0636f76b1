"""Where `create` and the bridges reach the simulator."""

CREATE_SERVICE = "roqsim/create"
# Each bridge latches its entries here, as JSON, so it can start before or after the simulator.
ENTRIES_TOPIC = "roqsim/gz_bridge"


def upwards(namespace: str, name: str) -> list[str]:
    """`name` in a namespace and in each one above it, since a robot's nodes often have their own."""
    parts = [part for part in namespace.split("/") if part]
    return ["/".join(("", *parts[:depth], name)) for depth in range(len(parts), -1, -1)]
