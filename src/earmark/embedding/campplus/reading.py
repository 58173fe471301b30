"""Finding CAM++'s weights in an ONNX file, whatever its exporter called them or folded."""

from collections import defaultdict, deque
from dataclasses import dataclass, replace

import numpy as np
import onnx
from onnx import NodeProto, numpy_helper

from earmark.arrays import Floats
from earmark.embedding.campplus import front, tdnn
from earmark.embedding.campplus.front import CHANNELS
from earmark.embedding.campplus.network import (
    BANDS,
    BLOCKS,
    STAGES,
    STEM_CHANNELS,
    STEM_FRAMES,
    CamPlusPlus,
)
from earmark.embedding.campplus.tdnn import BOTTLENECK, GROWTH


@dataclass(frozen=True)
class _Convolution:
    """With the batch normalisation after it folded in, and that before it as scale and shift."""

    weights: Floats
    bias: Floats
    scale: Floats
    shift: Floats

    def table(self) -> Floats:
        return tdnn.table_of(self.weights.squeeze(2), self.bias, self.scale, self.shift)


class _Graph:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self._stored = {tensor.name: tensor for tensor in graph.initializer}
        self._makers = {name: node for node in graph.node for name in node.output}
        self._users = defaultdict[str, list[NodeProto]](list)
        for node in graph.node:
            for name in node.input:
                self._users[name].append(node)
        self._folded = set[str]()
        # Convolutions of one shape each need the one before, so any exporter lists them in order.
        self._by_shape = defaultdict[tuple[int, ...], deque[_Convolution]](deque)
        for node in graph.node:
            if node.op_type == "Conv":
                self.last = self._convolution(node)
                self._by_shape[self.last.weights.shape].append(self.last)
        self.is_rectified = self._makers[graph.output[-1].name].op_type == "Relu"

    def take(self, *shape: int) -> _Convolution:
        """The next convolution of this shape."""
        return self._by_shape[shape].popleft()

    def _constant(self, name: str) -> Floats:
        if name in self._stored:
            return numpy_helper.to_array(self._stored[name]).astype(float)
        if (node := self._makers[name]).op_type == "Identity":
            return self._constant(node.input[0])
        if node.op_type != "Constant":
            raise LookupError(f"{name} is not a constant")
        return numpy_helper.to_array(node.attribute[0].t).astype(float)

    def _scale_and_shift(self, normalisation: NodeProto) -> tuple[Floats, Floats]:
        gain, offset, mean, variance = map(self._constant, normalisation.input[1:])
        epsilon = next((each.f for each in normalisation.attribute if each.name == "epsilon"), 1e-5)
        scale = gain / np.sqrt(variance + epsilon)
        return scale, offset - mean * scale

    def _normalisation_after(self, node: NodeProto) -> NodeProto | None:
        if len(users := self._users[node.output[0]]) != 1:
            return None
        if users[0].op_type == "Squeeze":
            return self._normalisation_after(users[0])
        return users[0] if users[0].op_type == "BatchNormalization" else None

    def _normalisation_before(self, node: NodeProto) -> NodeProto | None:
        if (maker := self._makers.get(node.input[0])) and maker.op_type == "Relu":
            return self._normalisation_before(maker)
        is_own = maker and maker.op_type == "BatchNormalization"
        return maker if maker and is_own and maker.output[0] not in self._folded else None

    def _convolution(self, node: NodeProto) -> _Convolution:
        weights = self._constant(node.input[1])
        outputs, inputs = weights.shape[:2]
        bias = self._constant(node.input[2]) if len(node.input) > 2 else np.zeros(outputs)
        if after := self._normalisation_after(node):
            self._folded.add(after.output[0])
            scale, shift = self._scale_and_shift(after)
            weights, bias = (weights.T * scale).T, bias * scale + shift
        if before := self._normalisation_before(node):
            return _Convolution(weights, bias, *self._scale_and_shift(before))
        return _Convolution(weights, bias, np.ones(inputs), np.zeros(inputs))


def read_campplus(model: bytes) -> CamPlusPlus:
    """What the file would be if it were CAM++. Only its answers can show that it is.

    Raises:
        LookupError: It lacks one of CAM++'s layers.
    """
    parsed = onnx.load_model_from_string(model)
    graph = _Graph(parsed.graph)
    return CamPlusPlus(
        _front_tables(graph) | _tdnn_tables(graph),
        len(graph.last.bias),
        graph.is_rectified,
        {entry.key: entry.value for entry in parsed.metadata_props},
    )


def _front_tables(graph: _Graph) -> dict[str, Floats]:
    def square(band_stride: int, more_bias: Floats | float = 0) -> Floats:
        found = graph.take(CHANNELS, CHANNELS, 3, 3)
        return front.table_of(found.weights, found.bias + more_bias, band_stride)

    first = graph.take(CHANNELS, 1, 3, 3)
    tables = {"widen": front.table_of(first.weights, first.bias, 1)}
    for stage in range(STAGES):
        shortcut = graph.take(CHANNELS, CHANNELS, 1, 1)
        tables[f"shortcut{stage}"] = front.table_of(shortcut.weights, shortcut.bias, 2)
        tables[f"halve{stage}"] = square(2)
        tables[f"convolve{stage}.0"] = square(1, shortcut.bias)  # The two are added.
        tables[f"convolve{stage}.1"] = square(1)
        tables[f"convolve{stage}.2"] = square(1)
    return tables | {f"halve{STAGES}": square(2)}


def _tdnn_tables(graph: _Graph) -> dict[str, Floats]:
    tables, channels = {"stem": _stem_table(graph)}, STEM_CHANNELS
    for block, (layers, _) in enumerate(BLOCKS):
        for name in (f"{block}.{layer}" for layer in range(layers)):
            tables[f"bottleneck{name}"] = graph.take(BOTTLENECK, channels, 1).table()
            tables[f"taps{name}"] = _taps_table(graph.take(GROWTH, BOTTLENECK, 3))
            tables[f"squeeze{name}"] = graph.take(BOTTLENECK // 2, BOTTLENECK, 1).table()
            tables[f"excite{name}"] = graph.take(GROWTH, BOTTLENECK // 2, 1).table()
            channels += GROWTH
        tables[f"transit{block}"] = graph.take(channels // 2, channels, 1).table()
        channels //= 2
    return tables | {"embedding": graph.take(len(graph.last.bias), 2 * channels, 1).table()}


def _stem_table(graph: _Graph) -> Floats:
    """As one layer on five frames side by side, each of them band by band."""
    bands = BANDS >> (STAGES + 1)
    stem = graph.take(STEM_CHANNELS, CHANNELS * bands, STEM_FRAMES)
    by_axis = stem.weights.reshape(STEM_CHANNELS, CHANNELS, bands, STEM_FRAMES)
    weights = by_axis.transpose(0, 3, 2, 1).reshape(STEM_CHANNELS, -1)
    return tdnn.table_of(weights, stem.bias, np.ones(weights.shape[1]), np.zeros(weights.shape[1]))


def _taps_table(local: _Convolution) -> Floats:
    """Each of the three taps as outputs of its own. The middle one carries the bias."""
    weights = local.weights.transpose(2, 0, 1).reshape(3 * GROWTH, BOTTLENECK, 1)
    return replace(local, weights=weights, bias=np.pad(local.bias, GROWTH)).table()
