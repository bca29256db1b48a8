"""`embercl warm` for open extents and for ranges, in both hosts."""

import subprocess
import sys

import numpy as np
import pytest

from support import small_models, staged_models
from support.builder import Builder

CACHE = ["--cache-dir", "cache"]
REQUIRE = [*CACHE, "--cache-mode", "require"]
HOST = ["--host", "onnxruntime"]
PYTHON = {"EMBERCL_PYTHON": sys.executable}
SERVER = """
import sys
import numpy as np, onnxruntime as ort, onnxruntime_ep_embercl as embercl
ort.register_execution_provider_library(embercl.get_ep_name(), embercl.get_library_path())
providers = [(embercl.get_ep_name(), {"cache_dir": "cache", "cache_mode": "require"})]
session = ort.InferenceSession(sys.argv[1], providers=providers, enable_fallback=0)
for rows in (1, 7, 300):
    session.run(None, {port.name: np.ones((rows, 4), "f") for port in session.get_inputs()})
"""


def serve(model, folder):
    return subprocess.run(
        [sys.executable, "-c", SERVER, model], cwd=folder, capture_output=True, text=True
    )


def builds(embercl, model, **shapes):
    inputs = {name: np.ones(shape, np.float32) for name, shape in shapes.items()}
    return embercl.json("run", model, *embercl.input_flags(inputs), *REQUIRE)["programs"]["built"]


def pooling(embercl, window):
    net = Builder()
    x = net.input("x", ["batch", 1, "length"])
    net.output(net.node("Conv", x, np.ones((1, 1, window), np.float32)))
    return embercl.save(net.model())


@pytest.fixture
def partly_on_the_cpu(embercl):
    net = Builder()
    hidden = small_models.host_node(net, net.node("Tanh", net.input("x", ["batch", 4])))
    net.output(net.node("Softmax", hidden))
    return embercl.save(net.model())


def test_open_extents_are_warmed_for_shapes_that_nobody_named(embercl, adder, tmp_path):
    result = embercl("warm", adder, *CACHE)
    assert "Shapes  all\n" in result.stdout
    assert "taking" not in result.stderr
    for rows in (2, 1001):
        assert builds(embercl, adder, x=(rows, 4), y=(rows, 4)) == 0
    assert serve(adder, tmp_path).returncode == 0


def test_a_range_of_a_named_dimension_holds_for_each_input(embercl, adder):
    report = embercl.json("warm", adder, *CACHE, "--shape", "x=3..40x4")
    assert report["ranges"] == [{"x": [[3, 40], [4, 4]]}]
    assert [port["shape"] for port in report["input_sets"][0]] == [[3, 4], [3, 4]]
    assert builds(embercl, adder, x=(37, 4), y=(37, 4)) == 0


@pytest.mark.parametrize(
    ("shapes", "cause"),
    [
        (["z=1..8x4"], 'no input named "z"'),
        (["x=1..8"], "has rank 2"),
        (["x=1..8x5..6"], "no extent in 5..6"),
        (["x=1..8x4", "y=9..12x4"], '"batch", held to 1..8'),
    ],
)
def test_ranges_that_do_not_suit_the_model_are_refused(embercl, adder, shapes, cause):
    assert cause in embercl.error("warm", adder, *CACHE, *(f"--shape={one}" for one in shapes))


def test_a_model_that_takes_no_short_input_needs_no_shape(embercl):
    model = pooling(embercl, 400)
    embercl("warm", model, *CACHE)
    assert builds(embercl, model, x=(2, 1, 555)) == 0


def test_a_range_without_any_plan_is_a_failure(embercl):
    result = embercl("warm", pooling(embercl, 400), *CACHE, "--shape", "x=1x1x1..9", status=1)
    assert "found no shape" in result.stderr


@pytest.mark.parametrize("host", ["embercl", "onnxruntime"])
def test_a_search_that_stops_early_is_a_failure(embercl, host):
    # Each pair may be equal, or broadcast either way: 3 ** 4 classes of shapes.
    net = Builder()
    for pair in range(4):
        net.output(net.node("Add", *(net.input(f"{s}{pair}", [f"{s}{pair}"]) for s in "ab")))
    model = embercl.save(net.model())
    result = embercl("warm", model, *CACHE, "--host", host, env=PYTHON, status=1)
    assert "stopped early" in result.stderr
    assert "Shapes" not in result.stdout


def test_a_model_partly_on_the_cpu_is_warmed_through_its_host(embercl, partly_on_the_cpu, tmp_path):
    assert "--host onnxruntime" in embercl.error("warm", partly_on_the_cpu, *CACHE)
    assert "--host onnxruntime" in serve(partly_on_the_cpu, tmp_path).stderr

    report = embercl.json("warm", partly_on_the_cpu, *CACHE, *HOST, env=PYTHON)
    assert report["partitions"] == 2
    assert report["programs"]["built"] > 0
    served = serve(partly_on_the_cpu, tmp_path)
    assert served.returncode == 0, served.stderr


def test_the_packages_script_finds_python_and_a_size_that_the_host_takes(embercl, tmp_path):
    script = [sys.executable, "-m", "onnxruntime_ep_embercl"]
    arguments = ["warm", pooling(embercl, 400), *CACHE, *HOST, "--shape", "x=2..3x1x1..500"]
    text = subprocess.check_output([*script, *arguments], cwd=tmp_path, text=True)
    assert "Inputs  x=2x1x500" in text


def test_warming_through_the_host_fails_when_the_cache_keeps_nothing(embercl, adder):
    result = embercl("warm", adder, *CACHE, *HOST, "--cache-max-size", "1K", env=PYTHON, status=1)
    assert "did not keep the programs" in result.stderr


def test_without_python_the_error_names_the_remedy(embercl, adder, tmp_path):
    missing = {"EMBERCL_PYTHON": str(tmp_path / "missing")}
    assert "EMBERCL_PYTHON" in embercl("warm", adder, *CACHE, *HOST, env=missing, status=1).stderr


def rounds_for_each(test, rows):
    """A loop with a round for each element of x that passes the test."""
    return staged_models.parse(f"""
    rounds (float[{rows}, 4] x) => (float[{rows}, 4] y) <bool yes = {{1}}, float fifth = {{0.2}}>
    {{
        {test}
        ones = Cast <to = 7> (passes)
        count = ReduceSum <keepdims = 0> (ones)
        y = Loop (count, yes, x) <body = round (int64 i, bool c, float[{rows}, 4] now)
            => (bool on, float[{rows}, 4] next)
        {{
            on = Identity (c)
            next = Softmax (now)
        }}>
    }}""")


@pytest.mark.installed
@pytest.mark.parametrize("host", ["embercl", "onnxruntime"])
@pytest.mark.parametrize("rows", ["n", 7])
def test_a_part_that_only_positive_inputs_reach_is_warmed(embercl, host, rows):
    model = rounds_for_each("least = ReduceMin (x) passes = Greater (least, fifth)", rows)
    path = embercl.save(model)
    report = embercl.json("warm", path, *CACHE, "--host", host, env=PYTHON)
    assert (len(report["input_sets"]), report["unplanned_parts"]) == (2, 0)
    assert builds(embercl, path, x=(7, 4)) == 0


@pytest.mark.installed
@pytest.mark.parametrize("host", ["embercl", "onnxruntime"])
def test_a_part_that_no_run_reaches_gets_a_warning(embercl, host):
    path = embercl.save(
        rounds_for_each("small = Mul (x, fifth) passes = Greater (small, fifth)", 1)
    )
    warm = ["warm", path, *CACHE, "--host", host]
    assert "no run reached 1 of the model's 3 parts" in embercl(*warm, env=PYTHON).stderr
    example = embercl.input_flags({"x": np.full((1, 4), 2, "f")})
    assert "no run reached" not in embercl(*warm, *example, env=PYTHON).stderr
