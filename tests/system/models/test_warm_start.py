"""What a second start of a real model builds, counted at the OpenCL API in a new process."""

import json
from dataclasses import dataclass

import pytest

from support.layer import events
from support.sessions import run_python
from system.start.harness import driver_cache

SCRIPT = """
    import hashlib, json, sys
    from support import models, sessions
    name, cache_dir, lengths = sys.argv[1:]
    session = sessions.plugin_session(models.path(name), cache_dir=cache_dir)
    digest = hashlib.sha256()
    for length in json.loads(lengths):
        digest.update(session.run(None, models.inputs(name, length=length))[0].tobytes())
    print(digest.hexdigest())
"""


@dataclass
class Start:
    source_builds: int
    binary_loads: int
    output_digest: str


@pytest.fixture(scope="module")
def start(build_dir, tmp_path_factory):
    def run(name, cache_dir, lengths=(16,), empty_driver_cache=False):
        folder = tmp_path_factory.mktemp("start")
        variables = events.environment(build_dir, folder / "events")
        if empty_driver_cache:
            variables |= driver_cache(folder)
        process = run_python(SCRIPT, name, cache_dir, json.dumps(list(lengths)), **variables)
        assert process.returncode == 0, process.stderr
        seen = events.read(folder / "events")
        assert seen["launch"], "the layer saw nothing"
        return Start(len(seen["source_build"]), len(seen["binary_load"]), process.stdout.strip())

    return run


@pytest.fixture(scope="module")
def resnet50_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="module")
def cold_resnet50(start, resnet50_cache):
    return start("resnet50_random", resnet50_cache)


def test_resnet50_needs_few_programs_and_a_small_cache(cold_resnet50, resnet50_cache):
    assert 0 < cold_resnet50.source_builds <= 12
    size = sum(file.stat().st_size for file in resnet50_cache.rglob("*") if file.is_file())
    assert 0 < size < 5_000_000


def test_a_warm_resnet50_builds_nothing_and_gives_the_same_bits(
    start, cold_resnet50, resnet50_cache
):
    warm = start("resnet50_random", resnet50_cache, empty_driver_cache=True)
    assert warm.source_builds == 0
    assert warm.binary_loads > 0
    assert warm.output_digest == cold_resnet50.output_digest


def test_resnet50_gives_the_same_bits_without_a_cache(start, cold_resnet50):
    uncached = start("resnet50_random", "")
    assert uncached.source_builds > 0
    assert uncached.output_digest == cold_resnet50.output_digest


@pytest.mark.download
def test_other_weights_build_nothing(start, cold_resnet50, resnet50_cache):
    trained = start("resnet50", resnet50_cache)
    assert trained.source_builds == 0
    assert trained.output_digest != cold_resnet50.output_digest


@pytest.mark.download
def test_minilm_starts_warm_and_new_lengths_add_few_programs(start, tmp_path):
    lengths = (16, 37, 128)
    cold = start("minilm", tmp_path, lengths)
    warm = start("minilm", tmp_path, lengths, empty_driver_cache=True)
    assert cold.source_builds > 0
    assert (warm.source_builds, warm.output_digest) == (0, cold.output_digest)

    more = (2, 3, 5, 7, 8, 11, 13, 19, 24, 29, 32, 45, 50, 64, 77, 96, 101, 127, 150, 256)
    assert start("minilm", tmp_path, more).source_builds <= 3
