"""Random frames and requests, for round trips and for fuzzing. Numbers are exact in 32 bits."""

import dataclasses
import math

import numpy as np

from roqsim import Pose, Twist
from roqsim.stream import requests
from roqsim.stream.protocol import frame as f
from roqsim.stream.protocol.request_codec import SensorUpdate, Update


def plain(value):
    """Something that compares by content."""
    if isinstance(value, np.ndarray):
        return value.tolist()
    if dataclasses.is_dataclass(value):
        return type(value), [plain(getattr(value, key.name)) for key in dataclasses.fields(value)]
    return list(map(plain, value)) if isinstance(value, tuple) else value


class Dice:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self._tag = 0

    def below(self, limit):
        return int(self.random.integers(limit))

    def pick(self, choices):
        return list(choices)[self.below(len(choices))]

    def some(self, make, most=3):
        return tuple(make() for _ in range(self.below(most + 1)))

    def array(self, *shape):
        return (self.random.integers(1, 4000, shape) / 256).astype(np.float32)

    def numbers(self, count):
        return tuple(self.array(count).tolist())

    def rows(self, width):
        return self.array(self.below(4), width) - 8

    def bytes(self, *shape):
        return self.random.integers(0, 256, shape, np.uint8)

    def text(self):
        return "".join(self.some(lambda: self.pick("ab /é機\0"), 6))

    def pose(self):
        return Pose(self.numbers(3), self.pick([(1, 0, 0, 0), (0.5, -0.5, 0.5, 0.5), (0, 0, 1, 0)]))

    def mesh(self):
        if self.below(4) == 0:
            return f.Mesh(file=self.text() + ".obj", folder=self.text())
        corners = self.random.integers(0, 5, (self.below(4), 3), np.int32)
        return f.Mesh(self.array(5, 3), corners, self.bytes(self.pick([0, 5]), 3))

    def grid(self):
        heights = self.array(1 + self.below(3), 1 + self.below(3))
        return f.Grid(self.numbers(2), self.numbers(2), heights, self.bytes(self.below(2), 3))

    def part(self):
        shape = self.pick(f.Shape)
        mesh = self.mesh() if shape is f.Shape.MESH else None
        grid = self.grid() if shape is f.Shape.HEIGHT_MAP else None
        look = self.pick([self.text(), "red", "hidden", "1, 0, 0.5, 1"])
        return f.Part(shape, self.pick(f.Mask), self.below(3), look, self.numbers(4), mesh, grid)

    def sensor(self):
        kind, spec, reading = self.pick(f.SensorKind), None, ()
        if kind in (f.SensorKind.RGB, f.SensorKind.DEPTH):
            spec = f.Optics(1 + self.below(9), 4, 0.1, 20.0, 1.0, 1, 0.0, 0.5, self.text())
        elif kind is f.SensorKind.IMU:
            spec, reading = f.ImuLimits(*self.numbers(2)), self.numbers(6)
        elif kind is f.SensorKind.LIDAR:
            spec = f.Sweep(8, 1 + self.below(2), 0.0, 0.1, 0.2, 30.0, math.tau)
        manual = bool(self.below(2))
        return f.Sensor(kind, self.text(), spec, manual, manual, self.pose(), reading)

    def instances(self, shape, mask):
        return f.Instances(shape, mask, self.array(2, 4), self.rows(11))

    def item(self):
        self._tag += 1
        start = self._tag, self.text(), self.pick(f.Kind)
        if self.below(5) == 0:
            return f.SceneObject(
                *start, instances=self.instances(self.pick(f.Shape), f.Mask.VISUAL)
            )
        sensors = self.some(self.sensor) if self.below(3) == 0 else ()
        return f.SceneObject(*start, self.some(self.part), sensors)

    def changed(self, item):
        """What may happen to an object from one frame to the next."""
        if self.below(4):
            return item
        if many := item.instances:
            return dataclasses.replace(item, instances=self.instances(many.shape, many.mask))
        parts = tuple(
            part._replace(
                appearance=self.text(),
                size=self.numbers(4),
                grid=part.grid and self.grid(),
                mesh=part.mesh
                and dataclasses.replace(part.mesh, vertices=self.array(*part.mesh.vertices.shape)),
            )
            for part in item.parts
        )
        return dataclasses.replace(item, parts=parts)

    def prompt(self):
        kind = self.pick(f.PromptKind)
        arguments = {
            f.PromptKind.START_VIDEO: (self.text(),),
            f.PromptKind.FOCUS: (self.below(9),),
            f.PromptKind.CAMERA: self.numbers(6),
            f.PromptKind.WINDOW_SIZE: (self.below(99), self.below(99)),
        }
        return f.Prompt(kind, arguments.get(kind, ()))

    def detail(self):
        joints = self.some(
            lambda: f.Joint(self.text(), self.pick(f.JointKind), *self.pose()[:1] * 2)
        )
        frames = self.some(lambda: (self.text(), self.pose()))
        state = self.numbers(self.below(10)), self.numbers(self.below(10))
        return f.Detail(bool(self.below(2)), *state, joints, frames, self.pick([None, (1, 2, 3)]))

    def chart(self):
        first = self.below(2)
        described = (self.text(), self.some(self.text)) if first else (None, ())
        if self.below(2):
            return f.Chart(7, None, (self.numbers(2),), *described)
        labels = ("x", "y") if first else ()
        return f.Chart(8, self.numbers(2), self.some(lambda: self.numbers(2)), *described, labels)

    def frames(self, count):
        """The replies of one connection, in which objects come, change and go."""
        objects, features = (), self.below(16)
        for number in range(count):
            objects = tuple(self.changed(item) for item in objects if self.below(8))
            objects += self.some(self.item, 1 if number else 6)
            contacts = self.rows(6)
            yield f.Frame(
                features,
                prompts=self.some(self.prompt, 2),
                time=number / 8,
                map=self.text(),
                configuration=number // 3,
                objects=objects,
                poses=self.array(sum(len(item.parts) for item in objects), 7),
                forces=self.rows(6),
                torques=self.rows(6),
                contacts=contacts,
                contact_tags=self.bytes(len(contacts) if features & 8 else 0, 2).astype(np.uint32),
                point_clouds=self.some(lambda: f.PointCloud(5, 0.5, self.rows(7)), 1),
                detail=self.pick([None, self.detail()]),
                charts=self.some(self.chart, 2),
            )

    def request(self, tags=range(30, 36)):
        tag, body, vector = self.pick(tags), self.below(2), self.numbers(3)
        kind = self.pick(requests.SpawnKind)
        file = {kind.HEIGHT_MAP: "a.png", kind.MESH: "a.stl", kind.ARTICULATED: "a.urdf"}.get(
            kind, ""
        )
        state = self.pose(), Twist(vector, self.numbers(3)), self.pick(requests.BodyType)
        return self.pick(
            [
                requests.Spawn(kind, self.text(), self.numbers(6), 0.5, *state, self.text(), file),
                requests.AttachWire(tag, body, vector),
                requests.Drag(60.0, vector),
                requests.Remove(tag),
                requests.Pause(),
                requests.Resume(),
                requests.Step(1 + self.below(50)),
                requests.Force(tag, body, vector, self.numbers(3)),
                requests.Torque(tag, body, vector),
                requests.SetPose(tag, self.pose()),
                requests.SetCoordinates(tag, sum(self.pose(), ()) + self.numbers(self.below(3))),
            ]
        )

    def message(self):
        if self.below(5) == 0:
            pixels = self.bytes(2, 3, 4), self.array(3, 2)
            return SensorUpdate(
                15, self.some(lambda: requests.SensorImage(3, self.text(), self.pick(pixels)))
            )
        batch = self.some(self.request, 5) if self.below(9) else (requests.SaveWorld(self.text()),)
        return Update(15, self.below(99), batch)

    def damaged(self, payload):
        """With a few bytes changed, dropped or added, and a liking for awkward numbers."""
        data = bytearray(payload)
        for _ in range(1 + self.below(3)):
            at = 12 + self.below(max(len(data) - 12, 1))
            word = self.pick(
                ["ffffffff", "ffffff7f", "00000080", "0000c07f", "0000807f", "ffff7f7f"]
            )
            small = self.below(14).to_bytes(4, "little")
            length, new = self.pick(
                [
                    (4, bytes.fromhex(word)),
                    (4, small),
                    (1, self.bytes(1).tobytes()),
                    (4, b""),
                    (0, small),
                ]
            )
            data[at : at + length] = new
        return bytes(data)
