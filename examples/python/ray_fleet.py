"""A fleet on Ray: one task fills the kernel cache, and the workers compile nothing.

usage: ray_fleet.py MODEL.onnx CACHE_DIR INPUTS.npz... [--workers N] [--output FILE.npz]

Each .npz file is one request, with an array for each of the model's inputs. On a real cluster, set
RAY_ADDRESS, put the model and the cache on storage that all nodes mount, and pass --gpus 1.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort
import ray
from numpy.typing import NDArray

import onnxruntime_ep_embercl as embercl

Inputs = dict[str, NDArray[Any]]


def open_session(model: str, **options: str) -> ort.InferenceSession:
    if all(device.ep_name != embercl.get_ep_name() for device in ort.get_ep_devices()):
        ort.register_execution_provider_library(embercl.get_ep_name(), embercl.get_library_path())
    providers = [(embercl.get_ep_name(), options)]
    return ort.InferenceSession(model, providers=providers, enable_fallback=0)


def warm_up(model: str, cache_dir: str, requests: list[Inputs]) -> None:
    """Runs each shape that will be served. Freeing the session waits until the cache is written."""
    session = open_session(model, cache_dir=cache_dir)
    for inputs in requests:
        session.run(None, inputs)


class Worker:
    def __init__(self, model: str, cache_dir: str) -> None:
        # A kernel that the cache lacks is an error, never a slow request.
        self.session = open_session(model, cache_dir=cache_dir, cache_mode="require")

    def serve(self, inputs: Inputs) -> Any:
        return self.session.run(None, inputs)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=Path)
    parser.add_argument("cache_dir", type=Path)
    parser.add_argument("requests", type=Path, nargs="+")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--gpus", type=float, default=0, help="for each task and worker")
    parser.add_argument("--output", type=Path, help="gets each request's first output")
    arguments = parser.parse_args()
    places = str(arguments.model.resolve()), str(arguments.cache_dir.resolve())
    requests = [dict(np.load(file)) for file in arguments.requests]

    ray.init(include_dashboard=False)
    # With max_calls, the task's process ends, and gives the device back.
    ray.get(ray.remote(num_gpus=arguments.gpus, max_calls=1)(warm_up).remote(*places, requests))
    actor = ray.remote(num_gpus=arguments.gpus, num_cpus=0)(Worker)
    workers = [actor.remote(*places) for _ in range(arguments.workers)]
    results = ray.get([workers[i % len(workers)].serve.remote(r) for i, r in enumerate(requests)])
    print(f"{len(workers)} workers served {len(results)} requests from the cache")
    if arguments.output:
        np.savez(arguments.output, *results)


if __name__ == "__main__":
    main()
