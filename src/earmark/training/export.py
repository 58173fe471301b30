"""Writing a trained network as ONNX, and reading one back."""

import warnings
from pathlib import Path

import onnx
import torch


def export_onnx(
    network: torch.nn.Module,
    bands: int,
    output: str,
    path: Path,
    metadata: dict[str, str] | None = None,
) -> None:
    """The input is `feats`, [batch, frames, bands]."""
    # The exporter's notes are not the user's concern.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.cpu().eval(),
            (torch.zeros(1, 200, bands),),
            path,
            input_names=["feats"],
            output_names=[output],
            dynamic_axes={"feats": {0: "batch", 1: "frames"}, output: {0: "batch"}},
            do_constant_folding=False,  # Keeps the weights' names, for `load_weights`.
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load(path)
    onnx.helper.set_model_props(model, metadata or {})
    onnx.save(model, path)


def load_weights(network: torch.nn.Module, path: Path) -> None:
    """Fill `network` from an exported speaker network, less its whitening."""
    stored = {
        t.name.removeprefix("network."): torch.tensor(onnx.numpy_helper.to_array(t))
        for t in onnx.load(path).graph.initializer
        if t.name.startswith("network.")
    }
    counters = {
        name: value for name, value in network.state_dict().items() if "num_batches" in name
    }
    network.load_state_dict(counters | stored)
