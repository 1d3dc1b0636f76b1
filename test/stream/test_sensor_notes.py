"""What a server says of a sensor after its name."""

from roqsim.stream import Onboard
from roqsim.stream.protocol.sensor_notes import Notes, split, write

from support.worlds import robot, world


def test_a_mirrored_robot_has_the_simulators_topics_and_rates(serve, connect, mirror):
    eye = {"rate_hz": 4, "topics": {"camera_info": "/lens"}}
    dome = {"scan": True, "namespace": "dome", "pos": [0, 0, 0.5], "rays": 16}
    client, _ = connect(serve(world(robot(namespace="tb", oakd_camera=eye, lidar_3d=dome))))
    mirror.update(client.update())
    assert "oakd_camera:color" in {sensor.name for sensor in mirror.find("robot").sensors}
    ports = {port.topic: port for port in Onboard(mirror, "robot").ports.values()}
    assert {"scan", "dome/scan", "dome/points", "/lens"} <= ports.keys()
    assert ports["rgbd_camera/depth/image_raw/compressedDepth"].endpoint.rate_hz == 4


def test_any_frame_survives_and_what_is_unfit_counts_as_not_said():
    name, text = split("eye:color" + write("a&b=c ü", {"image": "no topic"}))
    notes = Notes(f"{text}&rate=fast")
    assert (name, notes.frame) == ("eye:color", "a&b=c ü")
    assert (notes.topic("image"), notes.topic("compressed"), notes.number("rate", 3)) == ("", "", 3)
    assert split("what?") == ("what?", "")
