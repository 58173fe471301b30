"""Running an ONNX network that maps one clip to one output."""

import os
from pathlib import Path

import numpy as np

from earmark.arrays import Floats

# ONNX Runtime's official builds report to Microsoft, unless this is set before they start. It
# is the only switch that they have, and so the one process-wide setting that Earmark makes.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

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
        self._input, *self._lengths = (each.name for each in self._session.get_inputs())
        self._outputs = [self._session.get_outputs()[-1].name]
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def __call__(self, clip: Floats) -> Floats:
        """The last output for one clip."""
        output: Floats = self.batch(clip[None])[0]
        return output

    def batch(self, clips: Floats) -> Floats:
        """The same for clips of one length. A second input, as NeMo has, is given that length."""
        inputs: dict[str, np.ndarray] = {self._input: clips}
        for name in self._lengths:
            inputs[name] = np.full(len(clips), clips.shape[-1], np.int64)
        outputs: Floats = self._session.run(self._outputs, inputs)[0]
        return outputs
