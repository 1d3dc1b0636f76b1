"""ONNX files. Layered networks run in numpy, and any other in onnxruntime."""

import importlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from roqsim.control.legs import network
from roqsim.control.legs.network import Array, Graph, Network, Operation
from roqsim.errors import InputError

Message = defaultdict[int, list[Any]]

# The numbers of fields and of element types are those of onnx.proto.
_TYPES = {1: "<f4", 6: "<i4", 7: "<i8", 11: "<f8"}
_FIXED_SIZES = {1: 8, 5: 4}


class _UnsupportedError(Exception):
    """The file has something that only onnxruntime can run."""


def _gemm(a: Array, b: Array, c: Any = 0.0, **keys: float) -> Any:
    product = (a.T if keys.get("transA") else a) @ (b.T if keys.get("transB") else b)
    return keys.get("alpha", 1.0) * product + keys.get("beta", 1.0) * c


def _split(x: Array, split: Any = None, *, axis: int = 0, num_outputs: int) -> Any:
    return np.split(x, num_outputs if split is None else np.cumsum(split)[:-1], axis)


def _reshape(x: Array, shape: Array, allowzero: int = 0) -> Array:
    return x.reshape([size or (0 if allowzero else x.shape[n]) for n, size in enumerate(shape)])


# Their keywords are the operators' attributes.
_OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": np.divide,
    "MatMul": np.matmul,
    "Gemm": _gemm,
    "Elu": network.elu,
    "Relu": network.relu,
    "LeakyRelu": lambda x, alpha=0.01: network.leaky_relu(x, alpha),
    "Sigmoid": network.sigmoid,
    "Tanh": np.tanh,
    "Clip": lambda x, min=None, max=None: np.clip(x, -np.inf if min is None else min, max),
    "Identity": lambda x: x,
    "Constant": lambda value: value,
    "Concat": lambda *parts, axis: np.concatenate(parts, axis),
    "Split": _split,
    "Reshape": _reshape,
}


def read(content: bytes) -> Network:
    """Inputs and outputs after the first are paired in order, as the memory of a recurrent network."""
    [graph] = map(_message, _message(content)[7])
    weights = {_text(tensor[8]): tensor for tensor in map(_message, graph[5])}
    given = {
        name: _shape(value)
        for value in map(_message, graph[11])
        if (name := _text(value[1])) not in weights
    }
    returned = [_text(value[1]) for value in map(_message, graph[12])]
    if not 0 < len(given) <= len(returned):
        raise InputError(
            f"its inputs are {list(given)} and its outputs {returned}; a policy takes one "
            "observation, and any further input must be a memory that it also returns"
        )
    if any(tensor[13] for tensor in weights.values()):
        raise InputError("its weights are in another file; export it without external data")
    shape, *others = given.values()
    memory: list[Array] = [np.zeros(other, np.float32) for other in others]
    result = Graph(shape, list(given), returned[: len(given)], memory)
    try:
        result.constants = {"": None} | {name: _tensor(t) for name, t in weights.items()}
        result.operations = [step for node in graph[1] for step in _operations(_message(node))]
    except _UnsupportedError as error:
        return _InRuntime(content, result, str(error))
    return result


def _operations(node: Message) -> Iterator[Operation]:
    kind = _text(node[4])
    if kind not in _OPERATORS or _text(node[7]) not in ("", "ai.onnx"):
        raise _UnsupportedError(f"the operator {kind}")
    keys = dict(map(_attribute, map(_message, node[5])))
    if kind == "Constant" and "value" not in keys:
        raise _UnsupportedError("a constant that is no tensor")
    arguments, results = ([name.decode() for name in node[field]] for field in (1, 2))
    if kind != "Split":
        yield Operation(partial(_OPERATORS[kind], **keys), arguments, results[0])
        return
    parts = f"{results[0]} and the rest"
    keys["num_outputs"] = len(results)
    yield Operation(partial(_split, **keys), arguments, parts)
    for index, name in enumerate(results):
        yield Operation(partial(lambda index, parts: parts[index], index), [parts], name)


def _attribute(attribute: Message) -> tuple[str, Any]:
    name = _text(attribute[1])
    match attribute[20]:
        case [1]:
            return name, np.frombuffer(b"".join(attribute[2]) or bytes(4), "<f4").item()
        case [2]:
            return name, sum(_integers(attribute[3]))
        case [4]:
            return name, _tensor(_message(attribute[5][0]))
        case [7]:
            return name, _integers(attribute[8])
    raise _UnsupportedError(f"the attribute {name}")


def _tensor(tensor: Message) -> Array:
    if (kind := _TYPES.get(tensor[2][0])) is None:
        raise _UnsupportedError("numbers of an unusual type")
    if listed := _integers(tensor[5] + tensor[7]):
        return np.array(listed, kind).reshape(_integers(tensor[1]))
    raw = b"".join(tensor[9] + tensor[4] + tensor[10])
    return np.frombuffer(raw, kind).reshape(_integers(tensor[1])).copy()


def _shape(value: Message) -> tuple[int, ...]:
    """A size that is left open is that of the batch, which is 1."""
    tensor = _message(_message(value[2][0])[1][0])
    return tuple(max(sum(_integers(_message(d)[1])), 1) for d in _message(tensor[2][0])[1])


def _text(field: Sequence[bytes]) -> str:
    return b"".join(field).decode()


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """A signed number of 64 bits, and where it ends."""
    value = 0
    for shift in range(0, 70, 7):
        value, more, at = value | (data[at] & 0x7F) << shift, data[at] & 0x80, at + 1
        if not more:
            return value - (value >> 63 << 64), at
    raise ValueError("a number is too long")


def _integers(field: Sequence[int | bytes]) -> list[int]:
    """The values of a repeated field, whether or not it is packed."""
    values = []
    for item in field:
        if isinstance(item, int):
            values.append(item)
            continue
        at = 0
        while at < len(item):
            value, at = _varint(item, at)
            values.append(value)
    return values


def _message(data: bytes) -> Message:
    """The values of a protocol buffer, by the number of their field."""
    fields: Message = defaultdict(list)
    at = 0
    while at < len(data):
        tag, at = _varint(data, at)
        if tag & 7 == 0:
            value, at = _varint(data, at)
            fields[tag >> 3].append(value)
            continue
        size, at = _varint(data, at) if tag & 7 == 2 else (_FIXED_SIZES[tag & 7], at)
        if not 0 <= size <= len(data) - at:
            raise ValueError("it ends too soon")
        fields[tag >> 3].append(data[at : at + size])
        at += size
    return fields


class _InRuntime:
    """One thread computes, so that runs repeat."""

    def __init__(self, content: bytes, graph: Graph, reason: str) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Its builds report to their maker.
        try:
            runtime = importlib.import_module("onnxruntime")
        except ImportError:
            raise InputError(f"it has {reason}, which needs `pip install onnxruntime`") from None
        options = runtime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self.inputs, self.memory, self._graph = graph.inputs, graph.memory, graph
        try:
            self._session = runtime.InferenceSession(content, options, ["CPUExecutionProvider"])
            self.run(np.zeros(self.inputs, np.float32), self.memory)
        except Exception as error:  # Its errors have no narrower base.
            raise InputError(f"onnxruntime refuses it: {error}") from None

    def run(self, observation: Array, memory: Sequence[Array]) -> Sequence[Array]:
        graph = self._graph
        given = dict(zip(graph.given, (observation.reshape(graph.shape), *memory), strict=True))
        return list(self._session.run(graph.returned, given))
