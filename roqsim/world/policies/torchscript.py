"""Translating the `forward` method in a TorchScript file into numpy operations.

The method's text is parsed, and never run. Whatever is not known here is refused, so a network is
either computed as torch computes it or not at all.
"""

import ast
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from roqsim.control.legs import network
from roqsim.control.legs.network import Array, Graph, Operation
from roqsim.errors import InputError
from roqsim.world.policies.torch_archive import Archive, Module

_MOST_STATEMENTS = 10_000
_FUNCTIONAL = "__torch__.torch.nn.functional."

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "linear": lambda x, weight, bias=None: x @ weight.T + (0 if bias is None else bias),
    "elu": network.elu,
    "relu": network.relu,
    "leaky_relu": network.leaky_relu,
    "sigmoid": network.sigmoid,
    "silu": lambda x: x * network.sigmoid(x),
    "tanh": lambda x: np.tanh(x),
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "div": lambda a, b: a / b,
    "clamp": lambda x, low, high=None: np.clip(x, low, high),
    "unsqueeze": np.expand_dims,
    "squeeze": lambda x, axis: x.squeeze(axis) if x.shape[axis] == 1 else x,
}


class _Value(NamedTuple):
    """A tensor, by its name in the graph."""

    name: str


def read(content: bytes) -> Graph:
    archive = Archive(content)
    translation = _Translation(archive)
    action = translation.call(archive.root(), "forward", [_Value("observation")])
    return translation.finish(action)


def _lstm(x: Array, hidden: Array, cell: Array, *weights: Array) -> tuple[Array, Array, Array]:
    """One step of torch.nn.LSTM. Each layer has two weights and two biases."""
    hiddens, cells = [], []
    for layer in range(len(hidden)):
        of_input, of_hidden, bias, other_bias = weights[4 * layer : 4 * layer + 4]
        gates = x @ of_input.T + hidden[layer] @ of_hidden.T + bias + other_bias
        size = hidden.shape[-1]
        opened = network.sigmoid(gates)
        fresh = opened[..., :size] * np.tanh(gates[..., 2 * size : 3 * size])
        state = opened[..., size : 2 * size] * cell[layer] + fresh
        x = opened[..., 3 * size :] * np.tanh(state)
        hiddens.append(x)
        cells.append(state)
    return x, np.concatenate(hiddens), np.concatenate(cells)


class _Translation:
    def __init__(self, archive: Archive) -> None:
        self._tree = functools.cache(lambda kind: ast.parse(archive.source(kind)))
        self._graph = Graph((), ["observation"])
        self._tensors: dict[int, _Value] = {}  # By the id of their arrays.
        self._written: dict[str, _Value] = {}
        self._sizes: list[int] = []  # The inputs of each layer.
        self._statements = 0

    def finish(self, action: object) -> Graph:
        """A tensor that `forward` writes to is a memory."""
        graph = self._graph
        if not (isinstance(action, _Value) and self._sizes):
            raise InputError("its `forward` must return one tensor, from at least one layer")
        graph.shape = 1, self._sizes[0]
        graph.given += self._written
        graph.memory = [graph.constants.pop(name) for name in self._written]
        graph.returned = [action.name, *(value.name for value in self._written.values())]
        return graph

    def _add(self, function: Callable[..., Any], *arguments: object) -> _Value:
        graph, names = self._graph, []
        for argument in arguments:
            if isinstance(argument, _Value):
                names.append(self._written.get(argument.name, argument).name)
            else:
                names.append(f"constant {len(graph.constants)}")
                graph.constants[names[-1]] = argument
        graph.operations.append(Operation(function, names, f"result {len(graph.operations)}"))
        return _Value(graph.operations[-1].result)

    def _attribute(self, module: Module, name: str) -> Any:
        value = module.attributes[name]
        if not isinstance(value, np.ndarray):
            return value
        tensor = self._tensors.setdefault(id(value), _Value(f"tensor {len(self._tensors)}"))
        self._graph.constants[tensor.name] = value
        return tensor

    def _class(self, module: Module) -> list[ast.stmt]:
        name = module.kind.rpartition(".")[2]
        classes = (node for node in self._tree(module.kind).body if isinstance(node, ast.ClassDef))
        return {node.name: node.body for node in classes}[name]

    def call(self, module: Module, method: str, arguments: list[Any]) -> Any:
        if module.kind.startswith("__torch__.torch.nn.modules.rnn."):
            return self._recurrent(module, *arguments)
        methods = {n.name: n for n in self._class(module) if isinstance(n, ast.FunctionDef)}
        parameters = [parameter.arg for parameter in methods[method].args.args]
        if len(parameters) != len(arguments) + 1:
            raise InputError(
                f"its `{method}` takes {', '.join(parameters[1:])}; a policy takes one"
            )
        names = dict(zip(parameters, (module, *arguments), strict=True))
        for statement in methods[method].body:
            self._statements += 1
            match statement:
                case _ if self._statements > _MOST_STATEMENTS:
                    raise InputError(f"its `forward` has over {_MOST_STATEMENTS} statements")
                case ast.Return(value=ast.expr() as value):
                    return self._evaluate(value, names)
                case ast.Assign(targets=[ast.Name(id=name)], value=value):
                    names[name] = self._evaluate(value, names)
                case ast.Assign(targets=[ast.Tuple(elts=targets)], value=value):
                    values = self._evaluate(value, names)
                    names.update(zip(map(ast.unparse, targets), values, strict=True))
                case _:
                    raise _unsupported(ast.unparse(statement))
        return None

    def _recurrent(self, module: Module, x: _Value, memory: Any = None) -> Any:
        names = list(module.attributes)
        layers = sum(name.startswith("weight_ih") for name in names)
        parts = "weight_ih", "weight_hh", "bias_ih", "bias_hh"
        wanted = [f"{part}_l{layer}" for layer in range(layers) for part in parts]
        stored = {name for name in names if name.startswith(("weight_", "bias_"))}
        if not (module.kind.endswith(".LSTM") and memory and stored == set(wanted)):
            raise _unsupported("a recurrent layer other than a plain LSTM with its memory")
        self._sizes.append(module.attributes[wanted[0]].shape[1])
        results = self._add(_lstm, x, *memory, *(self._attribute(module, n) for n in wanted))
        output, hidden, cell = (self._add(tuple.__getitem__, results, n) for n in range(3))
        return output, (hidden, cell)

    def _evaluate(self, node: ast.expr, names: dict[str, Any]) -> Any:
        match node:
            case ast.Constant() | ast.UnaryOp(operand=ast.Constant()):
                return ast.literal_eval(node)
            case ast.Name(id=name) if name in names:
                return names[name]
            case ast.Tuple(elts=items):
                return tuple(self._evaluate(item, names) for item in items)
            case ast.Attribute(value=owner, attr=name):
                if isinstance(module := self._evaluate(owner, names), Module):
                    return self._attribute(module, name)
                return f"{module}.{name}"
            case ast.Name(id="torch" | "__torch__" | "getattr" as name):
                return name
            case ast.Call(func=function, args=given, keywords=[]):
                arguments = [self._evaluate(argument, names) for argument in given]
                if isinstance(function, ast.Attribute):
                    module = self._evaluate(function.value, names)
                    if isinstance(module, Module):
                        return self.call(module, function.attr, arguments)
                return self._apply(str(self._evaluate(function, names)), arguments)
        raise _unsupported(ast.unparse(node))

    def _apply(self, function: str, arguments: list[Any]) -> Any:
        match function, arguments:
            case "getattr", [Module() as module, str(name)]:
                return self._attribute(module, name)
            case "torch.slice", [_Value() as whole]:
                return whole
            case "torch.copy_", [_Value(name), _Value() as value] if name in self._graph.constants:
                shape = self._graph.constants[name].shape
                self._written[name] = self._add(np.reshape, value, shape)
                return self._written[name]
        name = function.removeprefix(_FUNCTIONAL).removeprefix("torch.").rpartition(".")[2]
        if name not in _FUNCTIONS or not function.startswith((_FUNCTIONAL, "torch.")):
            raise _unsupported(function)
        if name == "linear":
            self._sizes.append(self._graph.constants[arguments[1].name].shape[1])
        elif function.startswith(_FUNCTIONAL) and isinstance(arguments[-1], bool):
            arguments.pop()  # `inplace`
        return self._add(_FUNCTIONS[name], *arguments)


def _unsupported(what: str) -> InputError:
    shown = what.partition("\n")[0][:80]
    return InputError(f"it uses {shown}, which is not supported in TorchScript; export it as ONNX")
