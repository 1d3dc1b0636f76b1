"""The keys of each type of entry that makes an entity."""

from roqsim.world.planning import shapes, spawns

SPAWN_CONFIGS: dict[str, type[spawns.EntityConfig]] = {
    "spawn_robot": spawns.SpawnRobot,
    "spawn_arm": spawns.SpawnArm,
    "spawn_model": spawns.SpawnModel,
    "spawn_sensor": spawns.SpawnSensor,
    "pedestrian": spawns.Pedestrian,
    "box": shapes.Box,
    "cylinder": shapes.Cylinder,
}
