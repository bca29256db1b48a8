"""The manual's recipe for a server that preloads, under gunicorn on the loopback interface."""

import contextlib
import http.client
import json
import os
import shlex
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import onnx
import pytest

from support import dense
from support.manual import commands, snippets

pytestmark = pytest.mark.installed

PAGE = "docs/deployment.md"
REGISTER = (
    "ort.register_execution_provider_library(embercl.get_ep_name(), embercl.get_library_path())"
)


@pytest.fixture
def recipe():
    (text,) = [text for text in snippets(PAGE, "python") if "post_fork" in text]
    return text


@contextlib.contextmanager
def gunicorn(folder, source):
    """Gives the process and its port. Its messages go to the file `log`."""
    (folder / "server.py").write_text(source)
    onnx.save(dense.model(), folder / "model.onnx")
    (command,) = [line for line in commands(PAGE) if line.startswith("gunicorn")]
    with socket.create_server(("127.0.0.1", 0)) as listener, (folder / "log").open("w") as log:
        arguments = shlex.split(command.replace("127.0.0.1:8000", f"fd://{listener.fileno()}"))
        process = subprocess.Popen(
            [sys.executable, "-m", *arguments],
            cwd=folder,
            # It makes its control socket under one of these.
            env=os.environ | {"HOME": str(folder), "XDG_RUNTIME_DIR": str(folder)},
            stderr=log,
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )
        try:
            yield process, listener.getsockname()[1]
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()


def check_answer(port, x):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as client:
        client.request("POST", "/", json.dumps({"x": x.tolist()}))
        dense.check(np.array(json.load(client.getresponse())[0]), x)


def test_the_recipe_serves_replaces_its_workers_and_stops(recipe, tmp_path):
    with gunicorn(tmp_path, recipe) as (process, port):
        for seed in range(4):
            check_answer(port, dense.inputs(seed=seed))
        process.send_signal(signal.SIGHUP)
        deadline = time.monotonic() + 120
        while (tmp_path / "log").read_text().count("Worker exiting") < 2:
            assert time.monotonic() < deadline
            time.sleep(0.05)
        check_answer(port, dense.inputs())
        process.terminate()
        assert process.wait(60) == 0
    assert "Traceback" not in (tmp_path / "log").read_text()
    assert any((tmp_path / "kernel-cache").glob("*.embercl"))


def test_registering_before_the_fork_stops_the_server_with_the_remedy(recipe, tmp_path):
    assert REGISTER in recipe
    with gunicorn(tmp_path, f"{recipe.replace(REGISTER, '')}\n{REGISTER}\n") as (process, _):
        assert process.wait(60) != 0
    assert "only after the fork" in (tmp_path / "log").read_text()
