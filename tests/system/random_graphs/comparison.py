"""Runs random graphs on the plugin and on ONNX Runtime's CPU provider."""

import numpy as np
import onnxruntime as ort

from support import accuracy, sessions
from system.random_graphs.generator import generate

BOUNDS = {"f32": accuracy.F32_BOUND, "f16": 2 * accuracy.F16_BOUND}
# An output may be all that is left when values near 1 cancel, so its own size is no measure.
LEAST_MAGNITUDE = 0.1


def _settings(optimize):
    settings = ort.SessionOptions()
    settings.intra_op_num_threads = 1
    settings.log_severity_level = 4
    # The host would give two values one buffer because their stale shapes agree.
    settings.enable_mem_reuse = False
    settings.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    if not optimize:
        settings.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    return settings


def difference(actual, expected, bound):
    """Says how two outputs differ, or gives None."""
    if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        return f"is {actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}"
    size = max(np.linalg.norm(expected), LEAST_MAGNITUDE * expected.size**0.5)
    error = np.linalg.norm(actual - expected) / size
    return None if error <= bound else f"has an error of {error:.3g}"


def _nodes_on_cpu(session):
    parts = session.get_provider_graph_assignment_info()
    return {
        node.name
        for part in parts
        if part.ep_name != sessions.PROVIDER
        for node in part.get_nodes()
    }


def _compare(seeds, scale, precision, optimize):
    sample = generate(seeds, scale)
    source = sample.model.SerializeToString()
    cpu = ort.InferenceSession(source, _settings(False), providers=["CPUExecutionProvider"])
    if not optimize:  # Or the host's own rewrites would build on them.
        sample.model.graph.value_info.extend(sample.stale_shapes)
    options = {"precision": precision, "log_level": "error"}
    plugin = sessions.plugin_session(
        sample.model, allow_cpu=bool(sample.on_cpu), settings=_settings(optimize), **options
    )
    if left := _nodes_on_cpu(plugin) - set(sample.on_cpu):
        raise AssertionError(f"{sorted(left)} were left to the CPU")
    faults = {}
    # The third run goes back to the first plan, after the second may have moved the arena.
    for run, feeds in enumerate([*sample.feeds, sample.feeds[0]]):
        results = zip(plugin.run(None, feeds), cpu.run(None, feeds), strict=True)
        for index, (actual, expected) in enumerate(results):
            if fault := difference(actual, expected, BOUNDS[precision]):
                name = sample.model.graph.output[index].name
                faults.setdefault(sample.seeds[index], f"in run {run}, {name} {fault}")
    return [f"seed {seed}: {fault}" for seed, fault in faults.items()]


def find_faults(seeds, scale="small", precision="f32", optimize=False):
    """Runs the graphs as one model, which compiles sooner and has them share memory.

    With `optimize`, ONNX Runtime rewrites the graphs before the plugin sees them.
    """
    try:
        return _compare(seeds, scale, precision, optimize)
    except Exception as error:
        alone = [[seed] for seed in seeds if len(seeds) > 1]
        faults = [fault for one in alone for fault in find_faults(one, scale, precision, optimize)]
        return faults or [f"seed {', '.join(map(str, seeds))}: {error}"]
