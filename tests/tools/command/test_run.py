"""`embercl run`, `inspect` and `profile`."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support.builder import Builder

X, Y = np.random.default_rng(0).standard_normal((2, 3, 4), np.float32)


def test_run_writes_the_outputs_and_nothing_else(embercl, adder, tmp_path):
    flags = embercl.input_flags({"y": Y, "x": X})
    before = set(tmp_path.rglob("*"))
    report = embercl.json("run", *flags, adder, "--output-dir", "out")
    assert_array_equal(np.load(tmp_path / "out/0.npy"), np.maximum(X + Y, 0))
    assert report["outputs"] == [
        {"name": "sum", "type": "f32", "shape": [3, 4], "file": "out/0.npy"}
    ]
    assert set(tmp_path.rglob("*")) - before == {tmp_path / "out", tmp_path / "out/0.npy"}
    assert "sum  f32  3x4" in embercl("run", adder, *flags).stdout


def test_paths_may_have_spaces_a_tilde_and_any_script(embercl, adder, tmp_path):
    home = tmp_path / "a=b 家"
    home.mkdir()
    adder.rename(home / "モデル.onnx")
    np.save(home / "x=1.npy", X)
    inputs = ["--input", "x=~/x=1.npy", "--input", f"y={home}/x=1.npy"]
    embercl("run", "~/モデル.onnx", *inputs, "--output-dir=~/új/ki menet", env={"HOME": home})
    assert_array_equal(np.load(home / "új/ki menet/0.npy"), np.maximum(2 * X, 0))


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ({"x": X}, ['"y" (f32 [batch, 4])']),
        ({"x": X, "why": Y}, ["why", "x", "y"]),
        ({"x": X, "y": Y.astype(np.float64)}, ['"y"', "f32", "f64"]),
        ({"x": X, "y": Y[:, :3]}, ['"y"', "[3, 3]", "[batch, 4]"]),
    ],
    ids=["missing", "name", "type", "shape"],
)
def test_a_wrong_input_is_told_what_was_expected(embercl, adder, inputs, expected):
    message = embercl.error("run", adder, *embercl.input_flags(inputs))
    assert all(part in message for part in expected), message


def test_an_output_folder_that_cannot_be_made_is_an_error(embercl, adder):
    flags = embercl.input_flags({"x": X, "y": Y})
    message = embercl.error("run", adder, *flags, "--output-dir", "adder.onnx/out")
    assert 'cannot create the folder "adder.onnx/out"' in message


def test_names_from_a_model_are_escaped(embercl, tmp_path):
    name = '../"a"\\\x1b[2J\n\x9b@@'
    model = Builder()
    model.output(model.node("Relu", model.input("x", [3, 4]), name=name))
    path = embercl.save(model.model().SerializeToString().replace(b"@@", b"\xff\xfe"))
    flags = embercl.input_flags({"x": X})

    report = embercl.json("run", path, *flags, "--output-dir", "out")
    assert report["outputs"][0]["name"] == name.replace("@", "\ufffd")
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["0.npy"]
    for arguments in (["run", *flags], ["inspect"], ["profile", "--trace", "trace.json"]):
        text = embercl(*arguments, path).stdout
        assert r"\x1b[2J\x0a\u009b" in text
        assert "\x1b" not in text
    assert json.loads((tmp_path / "trace.json").read_bytes())["traceEvents"]


def test_inspect_shows_how_nodes_fuse(embercl, adder):
    report = embercl.json("inspect", adder, "--shape", "x=5x4")
    assert report["shapes"] == {"x": [5, 4], "y": [5, 4]}
    (launch,) = report["plan"]["launches"]
    assert {'Add node "add_0"', 'Relu node "sum"'} <= set(launch["nodes"])
    text = embercl("inspect", adder).stdout
    assert "x  f32  [batch, 4]" in text
    assert 'Add node "add_0" + Relu node "sum"' in text


def test_every_unsupported_node_is_named_at_once(embercl):
    model = Builder()
    first = model.node("Unheard", model.input("x", [3, 4]), name="first", domain="example")
    model.output(model.node("Unseen", model.node("Relu", first), name="second", domain="example"))
    path = embercl.save(model.model())
    listing = embercl("inspect", path).stdout
    refusal = embercl.error("run", path, *embercl.input_flags({"x": X}))
    for text in (listing, refusal):
        assert 'Unheard node "first"' in text
        assert 'Unseen node "second"' in text


def test_inspect_shows_the_partitions_that_the_provider_would_make(embercl):
    model = Builder()
    top = model.node("Tanh", model.node("Neg", model.input("x", [3, 4])), name="top")
    detour = model.node("Unheard", top, name="detour", domain="example")
    scores = model.node("Softmax", model.node("Add", top, detour), name="scores")
    model.output(model.node("Relu", model.node("Unheard", scores, domain="example"), name="last"))
    path = embercl.save(model.model())
    assert embercl.json("inspect", path)["partitions"] == [
        {"nodes": 2, "operators": {"Neg": 1, "Tanh": 1}, "inputs": ["x"], "outputs": ["top"]},
        {
            "nodes": 2,
            "operators": {"Add": 1, "Softmax": 1},
            "inputs": ["top", "detour"],
            "outputs": ["scores"],
        },
    ]
    assert embercl("inspect", path).stdout.splitlines()[-5:] == [
        "Under ONNX Runtime: 2 partitions on the device, and 3 nodes on the CPU",
        "  2 nodes: [x] -> [top]",
        "  2 nodes: [top, detour] -> [scores]",
        "Supported, but on the CPU",
        '  Relu node "last": its partition would cost more in copies than it saves',
    ]


def test_profile_times_each_launch_and_writes_a_trace(embercl, adder, tmp_path):
    report = embercl.json("profile", adder, "--shape", "x=1000x4", "--trace", "trace.json")
    (launch,) = report["launches"]
    assert launch["bytes"] == 3 * 1000 * 4 * 4
    assert 0 < launch["seconds"] < 1
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    durations = [event["dur"] for event in events if event["ph"] == "X"]
    assert durations == [pytest.approx(launch["seconds"] * 1e6)]
