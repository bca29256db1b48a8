def pytest_configure(config):
    config.addinivalue_line("markers", "real_models: needs PyTorch, and runs only when asked for")


def pytest_collection_modifyitems(config, items):
    if "real_models" not in config.option.markexpr:
        left_out = [item for item in items if item.get_closest_marker("real_models")]
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if not item.get_closest_marker("real_models")]
