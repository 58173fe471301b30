"""Running an ONNX network that maps filterbank frames to one output."""

import os
from pathlib import Path

from earmark.arrays import Floats

# ONNX Runtime's official builds report to Microsoft, unless this is set before they start.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()  # In case the host program had started it already.


class Network:
    """Each call runs on its caller's thread: a clip to a core beats all cores to a clip."""

    def __init__(self, model: Path | bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # Patterns are kept for every length ever seen.
        options.enable_cpu_mem_arena = False  # Threads that share one spoil each other's caches.
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0].name

    def __call__(self, feats: Floats) -> Floats:
        """The last output for one clip's [frames, bands]."""
        output: Floats = self._session.run(None, {self._input: feats[None]})[-1][0]
        return output
