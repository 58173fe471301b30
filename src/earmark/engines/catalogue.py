"""The engines there are, and loading one by name."""

import logging
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING

from earmark.assets import ASSETS
from earmark.errors import EngineError
from earmark.formats.files import read_text
from earmark.runtime.downloads import HubModel

if TYPE_CHECKING:
    from earmark.engines.base import Engine
    from earmark.engines.papers.arrangement import Arrangement

_SHERPA_MODELS = "csukuangfj/speaker-embedding-models"
#: By name: the family of its front end, and where it is on the hub.
PRETRAINED = {
    model.name: (family, model)
    for family, model in (
        (
            "3dspeaker",
            HubModel(
                "campplus",
                _SHERPA_MODELS,
                "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
                "Apache-2.0",
                "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
            ),
        ),
        (
            "nemo",
            HubModel(
                "titanet-small",
                _SHERPA_MODELS,
                "nemo_en_titanet_small.onnx",
                "see its card at catalog.ngc.nvidia.com",
            ),
        ),
        (
            "nemo",
            HubModel("titanet-large", _SHERPA_MODELS, "nemo_en_titanet_large.onnx", "CC BY 4.0"),
        ),
        (
            "wespeaker",
            HubModel(
                "wespeaker",
                "Wespeaker/wespeaker-voxceleb-resnet34-LM",
                "voxceleb_resnet34_LM.onnx",
                "CC BY 4.0",
            ),
        ),
    )
}
_PRESETS = ("lda-vq", "lda-gmm", "gaussian-gmm")
ENGINES = {
    "campplus": "3D-Speaker's CAM++. The default",
    "titanet-small": "NVIDIA's TitaNet-S",
    "titanet-large": "NVIDIA's TitaNet-L",
    "wespeaker": "WeSpeaker's ResNet34",
    "builtin": "A small network fused with a GMM. The default with no download",
    "classic": "The papers' parts at their most accurate: MFCC, GMM-UBM and LDA",
    "lda-vq": "Zilca and Bistritz: MFC and LPC cepstra, LDA, a codebook each",
    "lda-gmm": "Zilca and Bistritz: MFC and LPC cepstra, LDA, a GMM each",
    "gaussian-gmm": "Rao, Prasad and Rao: Gaussian features, a GMM each",
}
FILE_ENGINES = {
    "FILE.onnx": "A local network whose metadata names its front end",
    "3dspeaker:FILE.onnx": "A local network with 3D-Speaker's front end",
    "wespeaker:FILE.onnx": "A local network with WeSpeaker's front end",
    "nemo:FILE.onnx": "A local network with NeMo's front end",
    "builtin:FILE.onnx": "A network that `earmark train` made",
    "FILE.toml": "Your own arrangement of features, transforms and model",
}


def _family_and_file(name: str) -> tuple[str | None, str] | None:
    """The parts of FAMILY:FILE or of a bare FILE.onnx; None for any other name."""
    family, colon, file = name.partition(":")
    if colon and f"{family.lower()}:FILE.onnx" in FILE_ENGINES:
        return family.lower(), file
    return (None, name) if name.lower().endswith(".onnx") else None


@dataclass(frozen=True)
class EngineSpec:
    """All that a gallery must remember to load its engine again."""

    name: str
    #: An engine file's text, so that the gallery does not depend on the file.
    definition: str = ""

    @classmethod
    def of(cls, name: str | Path) -> "EngineSpec":
        name = str(name)
        if name.lower() in ENGINES:
            return cls(name.lower())
        if parts := _family_and_file(name):
            family, path = parts[0], Path(parts[1]).expanduser().absolute()
            return cls(f"{family}:{path}" if family else str(path))
        if name.lower().endswith(".toml"):
            return cls(Path(name).name, read_text(Path(name).expanduser()))
        raise EngineError(f"There is no engine {name!r}. Use {', '.join(ENGINES | FILE_ENGINES)}.")

    @classmethod
    def default(cls) -> "EngineSpec":
        """`campplus`, downloaded now if need be. Where it cannot be had, `builtin`."""
        if PRETRAINED["campplus"][1].if_available():
            return cls("campplus")
        logging.getLogger("earmark").warning(
            "Using the builtin engine, since campplus cannot be downloaded now. "
            "To switch later: earmark engine use campplus"
        )
        return cls("builtin")

    def load(self, beside: Path | None = None) -> "Engine":
        """A network that has moved is also looked for in the folder `beside`."""
        # Each kind is imported only when asked for: start-up is part of the speed.
        if self.name in ("builtin", "classic"):
            from earmark.engines.shipped import shipped_engine

            return shipped_engine(self.name)
        if self._is_arrangement:
            from earmark.engines.papers.engine import ArrangedEngine

            return ArrangedEngine(self.arrangement())
        from earmark.engines.pretrained import network_engine

        return network_engine(*self._network_file(beside))

    def _network_file(self, beside: Path | None) -> tuple[Path, str | None]:
        if self.name in PRETRAINED:
            return PRETRAINED[self.name][1].require(), PRETRAINED[self.name][0]
        if not (parts := _family_and_file(self.name)):
            raise EngineError(
                f"There is no engine {self.name!r}; run `earmark engine use builtin`."
            )
        family, file = parts
        places = [Path(file), *([beside / PureWindowsPath(file).name] if beside else [])]
        return next(filter(Path.exists, places), places[0]), family

    @property
    def _is_arrangement(self) -> bool:
        return self.name in _PRESETS or self.name.lower().endswith(".toml")

    def arrangement(self) -> "Arrangement":
        from earmark.engines.papers.arrangement import parse_arrangement

        if not self._is_arrangement:
            raise EngineError(f"Only {', '.join(_PRESETS)} and engine files have such settings.")
        preset = ASSETS / "engines" / f"{self.name}.toml"
        return parse_arrangement(
            read_text(preset) if self.name in _PRESETS else self.definition, self.name
        )
