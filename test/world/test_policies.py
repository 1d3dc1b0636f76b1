"""Reading policy files. The expected actions are computed here, one number at a time."""

import math
import operator
import pickle
import random
import sys
import zipfile

import numpy as np
import pytest
from pytest import approx

from roqsim.errors import InputError
from roqsim.inputs import reads
from roqsim.world.policies.loading import read_network

from support import policies
from support.policies import module, node
from support.worlds import robot, world

RANDOM = np.random.default_rng(0)
W1, B1, W2, B2, MEAN = (RANDOM.normal(size=shape) for shape in ((4, 3), 4, (2, 4), 2, 3))
LSTM = {
    name: RANDOM.normal(size=shape)
    for name, shape in (
        ("weight_ih_l0", (12, 5)),
        ("weight_hh_l0", (12, 3)),
        ("bias_ih_l0", 12),
        ("bias_hh_l0", 12),
    )
}
LAYERS = """
class Linear(Module):
  __parameters__ = ["weight", "bias", ]
  def forward(self: __torch__.layers.Linear, input: Tensor) -> Tensor:
    weight = self.weight
    return torch.linear(input, weight, self.bias)
class Sequential(Module):
  __annotations__["0"] = __torch__.layers.Linear
  def forward(self: __torch__.layers.Sequential, input: Tensor) -> Tensor:
    _0 = getattr(self, "0")
    input0 = __torch__.torch.nn.functional.elu((_0).forward(input, ), 0.5, False, )
    return (getattr(self, "2")).forward(input0, )
"""
RECURRENT = """
    _1 = (self.memory).forward__0(torch.unsqueeze(x, 0), (self.hidden, self.cell), )
    out, _2, = _1
    h, c, = _2
    _3 = torch.copy_(torch.slice(self.hidden), h)
    _4 = torch.copy_(torch.slice(self.cell), c)
    return (self.actor).forward(torch.squeeze(out, 0), )
"""


def affine(matrix, vector, bias):
    return [sum(map(operator.mul, row, vector), b) for row, b in zip(matrix, bias, strict=True)]


def actor(x):
    return affine(W2, [v if v > 0 else 0.5 * (math.exp(v) - 1) for v in affine(W1, x, B1)], B2)


def scripted(path, body, **attributes):
    first, last = (module("layers.Linear", weight=w, bias=b) for w, b in ((W1, B1), (W2, B2)))
    layers = module("layers.Sequential", **{"training": False, "0": first, "2": last})
    text = f"class Policy(Module):\n  def forward(self, x: Tensor) -> Tensor:\n{body}"
    root = module("main.Policy", actor=layers, **attributes)
    return policies.torchscript(path, root, {"main": text, "layers": LAYERS})


def recurrent(path):
    memory = module("torch.nn.modules.rnn.LSTM", **LSTM)
    states = {name: np.zeros((1, 1, 3)) for name in ("hidden", "cell")}
    return scripted(path, RECURRENT, memory=memory, **states)


def layered():
    nodes = [
        node("Sub", "x mean", "centred"),
        node("Gemm", "centred w1 b1", "a", transB=1),
        node("Elu", "a", "b", alpha=0.5),
        node("MatMul", "b w2", "c"),
        node("Add", "c b2", "y"),
    ]
    weights = {"mean": MEAN, "w1": W1, "b1": B1, "w2": W2.T, "b2": B2}
    return policies.onnx(nodes, weights, {"x": 3}, {"y": 2})


def actions(path, observations):
    network, _ = read_network(path)
    memory = network.memory
    for observation in observations:
        action, *memory = network.run(np.array(observation, np.float32), memory)
        yield approx(action.ravel().tolist(), abs=1e-5)


def refusal(path):
    with pytest.raises(InputError) as error:
        read_network(path)
    assert str(path) in str(error.value)
    return str(error.value)


def test_layers_give_the_same_actions_in_both_formats(tmp_path):
    (tmp_path / "a.onnx").write_bytes(layered())
    scripted(tmp_path / "a.pt", "    return (self.actor).forward(torch.sub(x, self.m), )", m=MEAN)
    inputs = RANDOM.normal(size=(5, 3))
    for name in ("a.onnx", "a.pt"):
        assert [actor(x - MEAN) for x in inputs] == list(actions(tmp_path / name, inputs))


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ([node("Relu", "x", "y")], [0, 2]),
        ([node("LeakyRelu", "x", "y", alpha=0.25)], [-0.25, 2]),
        ([node("Sigmoid", "x", "y")], [1 / (1 + math.e), 1 / (1 + math.e**-2)]),
        ([node("Tanh", "x", "y")], [math.tanh(-1), math.tanh(2)]),
        ([node("Clip", "x half", "y")], [0.5, 2]),
        ([node("Div", "x half", "a"), node("Mul", "a x", "y")], [2, 8]),
        ([node("Split", "x", "a b", axis=-1), node("Concat", "b a", "y", axis=1)], [2, -1]),
        (
            [node("Reshape", "x column", "a"), node("Gemm", "a m half", "y", transA=1, alpha=2.0)],
            [10.5, 12.5],
        ),
    ],
)
def test_onnx_operators(tmp_path, nodes, expected):
    weights = {"half": 0.5, "column": [-1, 1], "m": [[1.0, 2], [3, 4]]}
    (path := tmp_path / "a.onnx").write_bytes(policies.onnx(nodes, weights, {"x": 2}, {"y": 2}))
    assert [expected] == list(actions(path, [[-1, 2]]))


def test_further_inputs_of_onnx_are_its_memory(tmp_path):
    nodes = [node("Add", "x before", "sum"), node("Mul", "sum x", "y")]
    content = policies.onnx(nodes, {}, {"x": 1, "before": 1}, {"y": 1, "sum": 1})
    (path := tmp_path / "a.onnx").write_bytes(content)
    assert list(actions(path, [[1], [2], [3]])) == [[1], [6], [18]]


def test_an_lstm_follows_the_equations_in_torchs_manual(tmp_path):
    def sigma(v):
        return 1 / (1 + math.exp(-v))

    inputs, expected, h, c = RANDOM.normal(size=(4, 5)), [], [0] * 3, [0] * 3
    for x in inputs:
        from_input = affine(LSTM["weight_ih_l0"], x, LSTM["bias_ih_l0"])
        gates = np.add(from_input, affine(LSTM["weight_hh_l0"], h, LSTM["bias_hh_l0"]))
        i, f, g, o = gates.reshape(4, 3)
        c = [sigma(f[n]) * c[n] + sigma(i[n]) * math.tanh(g[n]) for n in range(3)]
        h = [sigma(o[n]) * math.tanh(c[n]) for n in range(3)]
        expected.append(actor(h))
    assert expected == list(actions(recurrent(tmp_path / "a.pt"), inputs))


def test_what_is_not_understood_is_refused_by_name(tmp_path, monkeypatch):
    path = tmp_path / "policy"
    assert "torch.erf" in refusal(scripted(path, "    return torch.erf((self.actor).forward(x))"))
    assert "if x:" in refusal(scripted(path, "    if x:\n      return x"))
    backward = module("torch.nn.modules.rnn.LSTM", **LSTM, weight_ih_l0_reverse=W1)
    assert "plain LSTM" in refusal(scripted(path, RECURRENT, memory=backward, hidden=B1, cell=B1))
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    path.write_bytes(policies.onnx([node("Erf", "x", "y")], {}, {"x": 1}, {"y": 1}))
    assert "operator Erf, which needs `pip install onnxruntime`" in refusal(path)


def test_nothing_in_a_file_is_run(tmp_path):
    path, made = tmp_path / "a.pt", tmp_path / "made"
    call = f"cos\nmkdir\n(X{chr(len(str(made)))}\0\0\0{made}tR".encode("latin-1")
    assert "asks to call os.mkdir" in refusal(scripted(path, "    return x", hook=call))
    assert "not supported" in refusal(scripted(path, f"    return open({str(made)!r}, 'w')"))
    assert not made.exists()


def test_files_that_are_no_policy_say_what_they_are(tmp_path):
    path = tmp_path / "a.pt"
    for content, words in (
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"\n\n<!DOCTYPE html>", "web page"),
        (pickle.dumps({}), "pickle"),
        (b"", "neither ONNX nor TorchScript"),
        (policies.linear([[math.nan]]), "not finite"),
    ):
        path.write_bytes(content)
        assert words in refusal(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model_100/data.pkl", pickle.dumps({}))
    assert "checkpoint of a training" in refusal(path)


def test_a_damaged_file_loads_or_gives_an_input_error(tmp_path):
    chance, path, refused = random.Random(0), tmp_path / "damaged", 0
    for whole in (layered(), recurrent(path).read_bytes()):
        for _ in range(100):
            at = chance.randrange(len(whole))
            path.write_bytes(
                whole[:at] + chance.choice((b"", chance.randbytes(1) + whole[at + 1 :]))
            )
            try:
                read_network(path)
            except InputError:
                refused += 1
    assert refused > 100


def test_the_g1_says_where_to_get_its_policy(problems, monkeypatch):
    monkeypatch.delenv("G1_POLICY_PATH", raising=False)
    for keys in ({}, {"policy": "motion.pt"}, {"policy": "walk"}):
        [problem] = problems(world(robot("unitree_g1", g1_locomotion=keys)))
        assert "deploy/pre_train/g1/motion.pt in https://github.com/unitreerobotics" in problem


def test_a_policy_is_found_by_its_name_and_its_files_are_noted(load, tmp_path):
    (folder := tmp_path / "policy/stiff").mkdir(parents=True)
    spec = policies.stiff_g1(folder)
    with reads.watching() as files:
        load(world(robot("unitree_g1", g1_locomotion={"policy": "stiff"})))
    assert {spec, folder / "stiff.onnx"} <= files


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("term: command", "term: comand", "did you mean 'command'"),
        ("term: command", "term: gait_phase", "has 3 inputs and 12 outputs"),
        ("term: command", "term: command, scale: [1, 2]", "3 values, and 2 scales"),
        ("term: command", "term: command, period: 1", "does not apply to command"),
        ("kd: [8, ", "kd: [", "`control.kd` has 11 values, for 12 joints"),
        ("left_knee_joint", "left_knee", "no joint named 'left_knee'"),
        ("stiff.onnx", "stif.onnx", "did you mean 'stiff.onnx'"),
    ],
)
def test_mistakes_in_a_spec(problems, tmp_path, old, new, words):
    spec = policies.stiff_g1(tmp_path)
    spec.write_text(spec.read_text().replace(old, new))
    assert words in problems(world(robot("unitree_g1", g1_locomotion={"policy": spec.name})))[0]


def test_a_network_of_unknown_layout_needs_a_spec(problems, tmp_path, monkeypatch):
    (tmp_path / "a.onnx").write_bytes(policies.linear(np.zeros((12, 45))))
    monkeypatch.setenv("SPOT_POLICY_PATH", str(tmp_path / "a.onnx"))
    assert "45 inputs, not 48 (Isaac Lab) or 84 (judo)" in problems("spot")[0]
