"""What the Python tests share: models, inputs, sessions and the measure of error."""

import os

# Tests send no usage data. In ONNX Runtime 1.30 what is queued also grows with every session.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
