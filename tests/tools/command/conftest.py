import pytest

from support.builder import Builder


@pytest.fixture
def adder(embercl):
    """The file of a model that computes sum = relu(x + y), for x and y of shape [batch, 4]."""
    model = Builder()
    total = model.node("Add", model.input("x", ["batch", 4]), model.input("y", ["batch", 4]))
    model.output(model.node("Relu", total, name="sum"))
    return embercl.save(model.model(), "adder.onnx")
