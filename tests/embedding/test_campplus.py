"""Earmark's own CAM++, against ONNX Runtime on a graph of that shape with random weights."""

import itertools

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from earmark.embedding.campplus import reading
from earmark.embedding.campplus.network import CamPlusPlus
from earmark.embedding.campplus.prepared import fastest_network
from earmark.runtime.onnx import Network


class Builder:
    """Writes the network as its paper gives it, with no normalisation folded."""

    def __init__(self, segment_frames):
        self.nodes, self.weights, self.segment_frames = [], [], segment_frames
        self.rng, self.names = np.random.default_rng(0), map("v{}".format, itertools.count())

    def constant(self, values):
        array = np.asarray(values)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self.weights.append(numpy_helper.from_array(array, next(self.names)))
        return self.weights[-1].name

    def op(self, kind, *inputs, **attributes):
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        self.nodes.append(helper.make_node(kind, names, [next(self.names)], **attributes))
        return self.nodes[-1].output[0]

    def conv(self, x, *shape, dilation=1, bias=False, **attributes):
        weights = self.rng.standard_normal(shape, np.float32) * (1.5 / np.prod(shape[1:])) ** 0.5
        biases = [self.rng.normal(0, 0.3, shape[0])] if bias else []
        pads, dilations = [n // 2 * dilation for n in shape[2:]] * 2, [dilation] * len(shape[2:])
        return self.op("Conv", x, weights, *biases, pads=pads, dilations=dilations, **attributes)

    def norm(self, x, size):
        gain, variance = self.rng.uniform(0.7, 1.3, (2, size))
        offset, mean = self.rng.normal(0, 0.2, (2, size))
        return self.op("BatchNormalization", x, gain, offset, mean, variance, epsilon=1e-3)

    def rectified(self, x, size):
        return self.op("Relu", self.norm(x, size))

    def residual(self, x, stride):
        shortcut = x
        if stride == 2:  # Before the other branch, where PyTorch puts it after.
            shortcut = self.norm(self.conv(x, 32, 32, 1, 1, strides=[2, 1]), 32)
        hidden = self.rectified(self.conv(x, 32, 32, 3, 3, strides=[stride, 1]), 32)
        out = self.norm(self.conv(hidden, 32, 32, 3, 3), 32)
        return self.op("Relu", self.op("Add", out, shortcut))

    def layer(self, x, size, dilation, segments):
        hidden = self.rectified(self.conv(self.rectified(x, size), 128, size, 1), 128)
        span = [self.segment_frames]
        pooled = self.op("AveragePool", hidden, kernel_shape=span, strides=span, ceil_mode=1)
        whole = self.op("ReduceMean", hidden, axes=[2])
        context = self.op("Add", whole, self.op("Gather", pooled, segments, axis=2))
        squeezed = self.op("Relu", self.conv(context, 64, 128, 1, bias=True))
        mask = self.op("Sigmoid", self.conv(squeezed, 32, 64, 1, bias=True))
        local = self.conv(hidden, 32, 128, 3, dilation=dilation)
        return self.op("Concat", x, self.op("Mul", local, mask), axis=1)

    def statistics(self, x, frames):
        mean = self.op("ReduceMean", x, axes=[2])
        squares = self.op("ReduceSumSquare", self.op("Sub", x, mean), axes=[2])
        freedom = self.op("Cast", self.op("Sub", frames, 1), to=TensorProto.FLOAT)
        return self.op("Concat", mean, self.op("Sqrt", self.op("Div", squares, freedom)), axis=1)

    def network(self):
        x = self.op("Unsqueeze", self.op("Transpose", "x", perm=[0, 2, 1]), [1])
        x = self.rectified(self.conv(x, 32, 1, 3, 3), 32)
        for stride in (2, 1, 2, 1):
            x = self.residual(x, stride)
        x = self.rectified(self.conv(x, 32, 32, 3, 3, strides=[2, 1]), 32)
        x = self.conv(self.op("Reshape", x, [0, 320, -1]), 128, 320, 5, strides=[2])
        x, size = self.rectified(x, 128), 128
        frames = self.op("Gather", self.op("Shape", x), 2)
        segments = self.op("Div", self.op("Range", 0, frames, 1), self.segment_frames)
        for layers, dilation in (12, 1), (24, 2), (16, 2):
            for _ in range(layers):
                x, size = self.layer(x, size, dilation, segments), size + 32
            x, size = self.conv(self.rectified(x, size), size // 2, size, 1), size // 2
        x = self.conv(self.statistics(self.rectified(x, size), frames), 192, 2 * size, 1)
        return self.norm(self.op("Squeeze", x, [2]), 192)


def model_bytes(segment_frames=100):
    builder = Builder(segment_frames)
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)]
        for name, shape in (("x", ["N", "T", 80]), (builder.network(), ["N", 192]))
    ]
    graph = helper.make_graph(builder.nodes, "cam_layer", *ends, builder.weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    helper.set_model_props(model, {"framework": "3d-speaker"})
    return model.SerializeToString()


@pytest.fixture(scope="module")
def model():
    return model_bytes()


def frames_of(count):
    return np.random.default_rng(count).normal(0, 2, (count, 80)).astype(np.float32)


def test_it_answers_as_onnx_runtime_does_at_every_edge(model):
    own, original = fastest_network(model), Network(model)
    assert (type(own), own.metadata) == (CamPlusPlus, {"framework": "3d-speaker"})
    for count in (5, 6, 7, 40, 41, 199, 201):
        expected = original(frames_of(count))
        np.testing.assert_allclose(own(frames_of(count)), expected, atol=1e-4 * abs(expected).max())
    with pytest.raises(ValueError, match="80 bands"):
        own(frames_of(50)[:, :40])


def test_a_file_is_read_once_unless_its_tables_are_damaged(model, monkeypatch, tmp_path):
    reads, read = [], reading.read_campplus
    monkeypatch.setattr(reading, "read_campplus", lambda model: reads.append(1) or read(model))
    monkeypatch.setenv("EARMARK_CACHE", str(tmp_path))
    expected = fastest_network(model)(frames_of(30))
    np.testing.assert_array_equal(fastest_network(model)(frames_of(30)), expected)
    assert len(reads) == 1
    with next(tmp_path.glob("*.npy")).open("r+b") as file:
        file.seek(5_000_000)
        file.write(bytes(4096))
    np.testing.assert_array_equal(fastest_network(model)(frames_of(30)), expected)
    assert len(reads) == 2


def test_the_same_weights_wired_otherwise_are_left_to_onnx_runtime():
    model = model_bytes(segment_frames=120)
    assert [type(fastest_network(model)) for _ in range(2)] == [Network, Network]
