"""Times EmberCL beside PyTorch and the other OpenCL runtimes: `python -m tools.benchmark -h`."""
