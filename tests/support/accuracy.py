"""The project's measure of error."""

import numpy as np

F32_BOUND = 1e-4
F16_BOUND = 1e-2
WEIGHT_BOUND = 1.15  # A compressed model's bytes on the device, over those of its files.


def relative_error(actual, expected):
    """The L2 norm of the difference over that of `expected`. NaN fails every `<=` check."""
    actual = np.asarray(actual, np.float64)
    expected = np.asarray(expected, np.float64)
    assert actual.shape == expected.shape, f"shape {actual.shape}, expected {expected.shape}"
    return float(np.linalg.norm(actual - expected) / max(np.linalg.norm(expected), 1e-30))
