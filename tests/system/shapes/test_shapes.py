"""One warm-up that names no shapes serves them all."""

import pytest

from system.shapes.check import Check
from system.shapes.workloads import WORKLOADS, draw_sizes

download = pytest.mark.download
slow = (pytest.mark.slow, pytest.mark.timeout(3600))


@pytest.mark.installed
@pytest.mark.parametrize("host", ["onnxruntime", "embercl"])
@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("small_network", 24),
        pytest.param("minilm", 16, marks=download),
        pytest.param("resnet50", 200, marks=slow),
        *(pytest.param(n, 200, marks=(download, *slow)) for n in ("minilm", "wav2vec2", "smollm2")),
        *(pytest.param(n, 50, marks=slow) for n in ("ssdlite", "faster_rcnn", "mask_rcnn")),
        *(pytest.param(n, 50, marks=(download, *slow)) for n in ("piper", "kokoro")),
    ],
)
def test_new_shapes_build_nothing_and_give_the_bits_of_an_uncached_run(name, count, host, tmp_path):
    workload = WORKLOADS[name]
    sizes = draw_sizes(workload.small, count)
    assert Check(name, workload.file(tmp_path), host, sizes, tmp_path).run() == []


def test_the_sizes_are_distinct_and_hold_the_corners_and_every_magnitude():
    sizes = {tuple(each) for each in draw_sizes(((1, 64), (0, 512)), 200)}
    assert len(sizes) == 200
    assert sizes >= {(1, 0), (1, 512), (64, 0), (64, 512)}
    assert {length.bit_length() for _, length in sizes} == set(range(11))
