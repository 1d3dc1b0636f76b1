"""The modules and tensors in a TorchScript file.

Its data.pkl is a pickle, which would run code if it were loaded. Here its opcodes are only read as a
description: a class is a name, and nothing is imported or called.
"""

import io
import pickletools
import zipfile
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from roqsim.control.legs.network import Array
from roqsim.errors import InputError

MAX_BYTES = 256 * 2**20

_STORAGES = {
    "torch.FloatStorage": "<f4",
    "torch.DoubleStorage": "<f8",
    "torch.HalfStorage": "<f2",
    "torch.LongStorage": "<i8",
}
_LITERALS = ("BININT", "BININT1", "BININT2", "LONG1", "BINFLOAT", "BINUNICODE")
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}


@dataclass(eq=False)
class Module:
    """`kind` is the full name of its class."""

    kind: str
    attributes: dict[str, Any] = field(default_factory=dict)


class Archive:
    def __init__(self, content: bytes) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(content))
        if sum(member.file_size for member in self._zip.infolist()) > MAX_BYTES:
            raise InputError(f"it unpacks to more than {MAX_BYTES // 2**20} MiB")
        self._names = {name.partition("/")[2]: name for name in self._zip.namelist()}
        if "constants.pkl" not in self._names:
            raise InputError(
                "it is not TorchScript; if it is a checkpoint of a training, "
                "export the policy with torch.jit.script or as ONNX"
            )
        if "byteorder" in self._names and self._read("byteorder") != b"little":
            raise InputError("its numbers are big-endian")

    def _read(self, name: str) -> bytes:
        return self._zip.read(self._names[name])

    def source(self, kind: str) -> str:
        """The text of the file that defines a class."""
        return self._read(f"code/{kind.rpartition('.')[0].replace('.', '/')}.py").decode()

    def root(self) -> Module:
        stack: list[Any] = []
        outer: list[list[Any]] = []
        memo: dict[Any, Any] = {}
        for opcode, argument, _ in pickletools.genops(self._read("data.pkl")):
            name, marked = opcode.name, []
            if name in ("TUPLE", "APPENDS", "SETITEMS"):
                marked, stack = stack, outer.pop()
            match name:
                case "MARK":
                    outer.append(stack)
                    stack = []
                case "BINPUT" | "LONG_BINPUT":
                    memo[argument] = stack[-1]
                case "BINGET" | "LONG_BINGET":
                    stack.append(memo[argument])
                case "GLOBAL":
                    stack.append(str(argument).replace(" ", "."))
                case "EMPTY_DICT" | "EMPTY_LIST":
                    stack.append({} if name == "EMPTY_DICT" else [])
                case "TUPLE":
                    stack.append(tuple(marked))
                case "TUPLE1" | "TUPLE2" | "TUPLE3":
                    stack[-int(name[-1]) :] = [tuple(stack[-int(name[-1]) :])]
                case "APPENDS":
                    stack[-1].extend(marked)
                case "SETITEMS":
                    stack[-1].update(zip(marked[::2], marked[1::2], strict=True))
                case "NEWOBJ":
                    stack[-2:] = [Module(stack[-2])]
                case "BUILD":
                    attributes = stack.pop()
                    stack[-1].attributes = dict(attributes)
                case "BINPERSID":
                    _, kind, number, *_ = stack.pop()
                    stack.append(np.frombuffer(self._read(f"data/{number}"), _STORAGES[kind]))
                case "REDUCE":
                    stack[-2:] = [_described(*stack[-2:])]
                case _ if name in _LITERALS or name in _CONSTANTS:
                    stack.append(_CONSTANTS.get(name, argument))
                case _ if name not in ("PROTO", "STOP"):
                    raise InputError(f"its data has the opcode {name}, which torch does not write")
        if not isinstance(root := stack.pop(), Module):
            raise InputError("it holds no module")
        return root


def _described(function: str, arguments: tuple[Any, ...]) -> Any:
    """What a call of one of torch's own helpers stands for."""
    if function == "torch._utils._rebuild_tensor_v2":
        return _tensor(*arguments[:4])
    if function == "collections.OrderedDict":
        return {}
    if function.startswith("torch.jit._pickle."):
        return arguments[0]
    raise InputError(f"its data asks to call {function}, which is no part of a network")


def _tensor(storage: Array, offset: int, shape: tuple[int, ...], strides: tuple[int, ...]) -> Array:
    steps = [stride * storage.itemsize for stride in strides]
    view: Array = np.ndarray(shape, storage.dtype, storage.data, offset * storage.itemsize, steps)
    if view.size > storage.size:
        raise ValueError("a tensor is larger than its data")
    return view.astype(np.float32)
