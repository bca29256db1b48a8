"""What the Python tests share: models, inputs, sessions and the measure of error."""
