"""Well-known image networks as ONNX models, written without a training framework."""

import numpy as np

from support.builder import Builder


class RandomWeights:
    """Seeded weights that keep activations near unit size, so that the input reaches the output."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def _normal(self, shape, deviation):
        return self.random.standard_normal(shape, np.float32) * np.float32(deviation)

    def filters(self, name, shape):
        return self._normal(shape, np.sqrt(2 / np.prod(shape[1:])))

    def bias(self, name, count):
        return self._normal(count, 0.02)

    def normalization(self, name, count, gain):
        scale, variance = self.random.uniform(0.8, 1.2, (2, count)).astype(np.float32)
        return scale * np.float32(gain), self.bias(name, count), self.bias(name, count), variance


class TrainedWeights:
    """Weights from a checkpoint with the names that Hugging Face's ResNet gives them."""

    def __init__(self, tensors):
        self.tensors = tensors

    def filters(self, name, shape):
        return self.tensors[f"{name}.weight"].reshape(shape)

    def bias(self, name, count):
        return self.tensors[f"{name}.bias"]

    def normalization(self, name, count, gain):
        parts = ("weight", "bias", "running_mean", "running_var")
        return [self.tensors[f"{name}.{part}"] for part in parts]


class Network(Builder):
    """Layers that know how many channels their input has."""

    def __init__(self, weights, shape):
        super().__init__()
        self.weights = weights
        self.batch = shape[0]
        self.channels = {self.input("input", shape): shape[1]}

    def node(self, op, *inputs, channels=None, **attributes):
        value = super().node(op, *inputs, **attributes)
        self.channels[value] = channels or self.channels[inputs[0]]
        return value

    def conv(self, x, channels, size, stride=1, pad=None, group=1, bias=False, name=""):
        parameters = [self.weights.filters(name, (channels, self.channels[x] // group, size, size))]
        if bias:
            parameters.append(self.weights.bias(name, channels))
        pads = [size // 2 if pad is None else pad] * 4
        window = {"kernel_shape": [size, size], "strides": [stride, stride], "pads": pads}
        return self.node("Conv", x, *parameters, channels=channels, group=group, **window)

    def conv_norm(self, x, channels, size, stride=1, group=1, gain=1.0, name=""):
        x = self.conv(x, channels, size, stride, group=group, name=f"{name}.convolution")
        parameters = self.weights.normalization(f"{name}.normalization", channels, gain)
        return self.node("BatchNormalization", x, *parameters, epsilon=1e-5)

    def max_pool(self, x, pad=0):
        return self.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[pad] * 4)

    def relu6(self, x):
        return self.node("Clip", x, np.float32(0), np.float32(6))

    def dense(self, x, channels, name="", output=None):
        filters = self.weights.filters(name, (channels, self.channels[x]))
        bias = self.weights.bias(name, channels)
        return self.node("Gemm", x, filters, bias, channels=channels, transB=1, name=output)

    def classify(self, features, name):
        logits = self.dense(features, 1000, "classifier.1", output="logits")
        self.output(logits, [self.batch, 1000])
        return self.model(name)


def resnet50(weights):
    net = Network(weights, ["batch", 3, 224, 224])
    x = net.conv_norm("input", 64, 7, stride=2, name="resnet.embedder.embedder")
    x = net.max_pool(net.node("Relu", x), pad=1)
    for stage, depth in enumerate([3, 4, 6, 3]):
        width = 64 << stage
        for block in range(depth):
            name = f"resnet.encoder.stages.{stage}.layers.{block}"
            stride = 2 if stage > 0 and block == 0 else 1
            y = net.node("Relu", net.conv_norm(x, width, 1, name=f"{name}.layer.0"))
            y = net.node("Relu", net.conv_norm(y, width, 3, stride, name=f"{name}.layer.1"))
            y = net.conv_norm(y, 4 * width, 1, gain=0.25, name=f"{name}.layer.2")
            if block == 0:
                x = net.conv_norm(x, 4 * width, 1, stride, name=f"{name}.shortcut")
            x = net.node("Relu", net.node("Add", y, x))
    return net.classify(net.node("Flatten", net.node("GlobalAveragePool", x)), "resnet50")


def mobilenet_v2(weights):
    net = Network(weights, ["batch", 3, 224, 224])
    x = net.relu6(net.conv_norm("input", 32, 3, stride=2))
    stages = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for stage, (channels, depth, first_stride) in enumerate(stages):
        for block in range(depth):
            y = x if stage == 0 else net.relu6(net.conv_norm(x, 6 * net.channels[x], 1))
            hidden = net.channels[y]
            y = net.conv_norm(y, hidden, 3, 1 if block else first_stride, group=hidden)
            y = net.conv_norm(net.relu6(y), channels, 1, gain=0.35 if block else 0.7)
            x = net.node("Add", x, y) if block else y
    x = net.relu6(net.conv_norm(x, 1280, 1))
    return net.classify(net.node("Flatten", net.node("GlobalAveragePool", x)), "mobilenet_v2")


def alexnet(weights):
    net = Network(weights, [10, 3, 227, 227])
    # A strong normalization: at the published alpha it would hardly change unit-sized values.
    response = {"size": 5, "alpha": 0.1, "beta": 0.75, "bias": 1.0}
    x = net.node("Relu", net.conv("input", 96, 11, stride=4, pad=0, bias=True))
    x = net.max_pool(net.node("LRN", x, **response))
    x = net.node("Relu", net.conv(x, 256, 5, group=2, bias=True))
    x = net.max_pool(net.node("LRN", x, **response))
    for channels, group in [(384, 1), (384, 2), (256, 2)]:
        x = net.node("Relu", net.conv(x, channels, 3, group=group, bias=True))
    x = net.node("Reshape", net.max_pool(x), np.array([10, -1]), channels=256 * 6 * 6)
    for _ in range(2):
        x = net.node("Dropout", net.node("Relu", net.dense(x, 4096)), np.float32(0.5))
    return net.classify(x, "alexnet")
