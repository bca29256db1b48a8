import os
import shlex
import subprocess
import sys
import tempfile

import numpy as np
import onnx
import pytest

from support.layer import events
from support.manual import ROOT, commands
from support.small_models import Classifier

pytestmark = [pytest.mark.slow, pytest.mark.installed]

# Ray listens on every interface, and may ask the network who it is. Here it has only loopback.
ON_LOOPBACK_ALONE = ["unshare", "--net", "--map-root-user"]
ON_LOOPBACK_ALONE += ["sh", "-c", 'PATH="$PATH:/usr/sbin" ip link set lo up && exec "$@"', "sh"]


def test_one_task_warms_the_cache_and_the_workers_compile_nothing(build_dir, tmp_path):
    net = Classifier()
    onnx.save(net.model(), tmp_path / "model.onnx")
    sizes = {"one": 1, "many": 300, "four": 4, "seven": 7}
    requests = {tmp_path / f"{name}.npz": net.inputs(rows) for name, rows in sizes.items()}
    for file, x in requests.items():
        np.savez(file, x=x)

    # The folder has a short name, as Ray's sockets lie in it.
    with tempfile.TemporaryDirectory() as ray_folder:
        variables = events.environment(build_dir, tmp_path / "events") | {
            "RAY_ADDRESS": "local",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Makes the node's address 127.0.0.1.
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_TMPDIR": ray_folder,
        }
        (command,) = [line for line in commands("docs/deployment.md") if "ray_fleet" in line]
        _, example, *arguments = shlex.split(command.replace(" --", " four.npz seven.npz --", 1))
        result = subprocess.run(
            [*ON_LOOPBACK_ALONE, sys.executable, ROOT / example, *arguments, "--output", "y.npz"],
            cwd=tmp_path,
            env=os.environ | variables,
            capture_output=True,
            text=True,
            timeout=300,
        )
    assert result.returncode == 0, result.stdout + result.stderr
    for x, y in zip(requests.values(), np.load(tmp_path / "y.npz").values(), strict=True):
        np.testing.assert_allclose(y, net.expected(x), rtol=1e-4, atol=1e-6)

    # The warm-up loads no binary on PoCL, so the first load is a worker's.
    order = [line.split()[0] for line in (tmp_path / "events").read_text().splitlines()]
    assert "source_build" in order
    assert order.count("binary_load") >= 2
    assert "source_build" not in order[order.index("binary_load") :]
