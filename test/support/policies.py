"""Small policy files, written as onnx.proto and torch.jit.save specify."""

import pickle
import struct
import zipfile

import numpy as np


def _varint(value):
    value %= 2**64
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def _fields(*fields):
    """A protocol buffer, from pairs of a field's number and its value."""
    encoded = b""
    for number, value in fields:
        if isinstance(value, int):
            encoded += _varint(number << 3) + _varint(value)
        elif isinstance(value, float):
            encoded += _varint(number << 3 | 5) + struct.pack("<f", value)
        else:
            raw = value.encode() if isinstance(value, str) else value
            encoded += _varint(number << 3 | 2) + _varint(len(raw)) + raw
    return encoded


def node(kind, inputs, outputs, **keys):
    attributes = (
        _fields((1, name), *(((2, v), (20, 1)) if isinstance(v, float) else ((3, v), (20, 2))))
        for name, v in keys.items()
    )
    names = *((1, name) for name in inputs.split()), *((2, name) for name in outputs.split())
    return _fields(*names, (4, kind), *((5, attribute) for attribute in attributes))


def onnx(nodes, weights, inputs, outputs):
    """`inputs` and `outputs` give each one's length."""

    def value(name, size):
        shape = _fields((1, _fields((2, "batch"))), (1, _fields((1, size))))
        return _fields((1, name), (2, _fields((1, _fields((1, 1), (2, shape))))))

    def tensor(name, array):
        kind, layout = (7, "<i8") if array.dtype.kind == "i" else (1, "<f4")
        sizes = ((1, size) for size in array.shape)
        return _fields(*sizes, (2, kind), (8, name), (9, array.astype(layout).tobytes()))

    graph = _fields(
        *((1, item) for item in nodes),
        (2, "policy"),
        *((5, tensor(name, np.asarray(array))) for name, array in weights.items()),
        *((11, value(*item)) for item in inputs.items()),
        *((12, value(*item)) for item in outputs.items()),
    )
    return _fields((1, 8), (7, graph), (8, _fields((2, 13))))


def linear(matrix, bias=None):
    """An ONNX network whose action is `matrix` times its observation, plus `bias`."""
    rows, columns = np.shape(matrix)
    weights = {"w": np.array(matrix, float), "b": np.zeros(rows) if bias is None else bias}
    return onnx([node("Gemm", "x w b", "y", transB=1)], weights, {"x": columns}, {"y": rows})


def module(kind, **attributes):
    return f"__torch__.{kind}", attributes


def _pickled(value, storages):
    def items(values):
        return b"(" + b"".join(_pickled(item, storages) for item in values)

    if isinstance(value, bytes):
        return value
    if isinstance(value, np.ndarray):  # Stored in columns, so that its strides matter.
        storages.append(value.astype("<f4").tobytes("F"))
        strides = np.cumprod((1, *value.shape[:-1])).tolist()
        key = "storage", b"ctorch\nFloatStorage\n", str(len(storages) - 1), "cpu", value.size
        parts = items(key) + b"tQ", 0, items(value.shape) + b"t", items(strides) + b"t", False
        hooks = b"ccollections\nOrderedDict\n)R"
        return b"ctorch._utils\n_rebuild_tensor_v2\n" + items((*parts, hooks)) + b"tR"
    if isinstance(value, tuple):
        where, _, name = value[0].rpartition(".")
        state = items(part for pair in value[1].items() for part in pair)
        return f"c{where}\n{name}\n".encode() + b")\x81}" + state + b"ub"
    return pickle.dumps(value, 2)[2:-1]


def torchscript(path, root, sources):
    """`sources` has the text of each Python module."""
    storages = []
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("policy/data.pkl", b"\x80\x02" + _pickled(root, storages) + b".")
        archive.writestr("policy/constants.pkl", pickle.dumps((), 2))
        for number, raw in enumerate(storages):
            archive.writestr(f"policy/data/{number}", raw)
        for name, text in sources.items():
            archive.writestr(f"policy/code/__torch__/{name.replace('.', '/')}.py", text)
    return path


def stiff_g1(folder):
    """A policy that only holds the G1's joints, firmly enough for it to stand."""
    leg = "hip_pitch", "hip_roll", "hip_yaw", "knee", "ankle_pitch", "ankle_roll"
    joints = [f"{side}_{joint}_joint" for side in ("left", "right") for joint in leg]
    (folder / "stiff.onnx").write_bytes(linear(np.zeros((12, 3))))
    (folder / "stiff.spec.yaml").write_text(
        f"checkpoint: stiff.onnx\njoints: {{actuated: {joints}}}\nobservation: [{{term: command}}]\n"
        f"control: {{action_scale: 1, default_angles: {[-0.1, 0, 0, 0.3, -0.2, 0] * 2},\n"
        f"  kp: {[1500, 1000, 500, 1500, 1500, 300] * 2}, kd: {[8, 8, 4, 8, 5, 3] * 2}}}\n"
    )
    return folder / "stiff.spec.yaml"
