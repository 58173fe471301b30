"""The engines there are, and loading one by name."""

from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING

from earmark.assets import ASSETS
from earmark.errors import EngineError
from earmark.formats.files import read_text

if TYPE_CHECKING:
    from earmark.engines.base import Engine
    from earmark.engines.papers.arrangement import Arrangement

DEFAULT_ENGINE = "builtin"
_PRESETS = ("lda-vq", "lda-gmm", "gaussian-gmm")
ENGINES = {
    "builtin": "A small network fused with a GMM. Ships in the package",
    "classic": "The papers' parts at their most accurate: MFCC, GMM-UBM and LDA",
    "lda-vq": "Zilca and Bistritz: MFC and LPC cepstra, LDA, a codebook each",
    "lda-gmm": "Zilca and Bistritz: MFC and LPC cepstra, LDA, a GMM each",
    "gaussian-gmm": "Rao, Prasad and Rao: Gaussian features, a GMM each",
    "wespeaker": "WeSpeaker's ResNet34, downloaded from the Hugging Face hub",
}
FILE_ENGINES = {
    "FILE.toml": "Your own arrangement of features, transforms and model",
    "builtin:FILE.onnx": "A network that `earmark train` made",
    "wespeaker:FILE.onnx": "A local network with WeSpeaker's front end",
    "3dspeaker:FILE.onnx": "A local network with 3D-Speaker's front end, such as CAM++",
}


@dataclass(frozen=True)
class EngineSpec:
    """All that a gallery must remember to load its engine again."""

    name: str
    #: An engine file's text, so that the gallery does not depend on the file.
    definition: str = ""

    @classmethod
    def of(cls, name: str | Path) -> "EngineSpec":
        name = str(name)
        family, colon, file = name.partition(":")
        if name.lower() in ENGINES:
            return cls(name.lower())
        if colon and f"{family.lower()}:FILE.onnx" in FILE_ENGINES:
            return cls(f"{family.lower()}:{Path(file).expanduser().absolute()}")
        if name.lower().endswith(".toml"):
            return cls(Path(name).name, read_text(Path(name).expanduser()))
        raise EngineError(f"There is no engine {name!r}. Use {', '.join(ENGINES | FILE_ENGINES)}.")

    def load(self, beside: Path | None = None) -> "Engine":
        """A network that has moved is also looked for in the folder `beside`."""
        # Each kind is imported only when asked for: start-up is part of the speed.
        if self.name in ("builtin", "classic"):
            from earmark.engines.shipped import shipped_engine

            return shipped_engine(self.name)
        if self._is_arrangement:
            from earmark.engines.papers.engine import ArrangedEngine

            return ArrangedEngine(self.arrangement())
        from earmark.engines.pretrained import pretrained_engine, read_network
        from earmark.engines.shipped import trained_engine

        family, path = self._network_file(beside)
        network = read_network(path)
        fused = trained_engine(path.parent, network) if family == "builtin" else None
        return fused or pretrained_engine(family, path, network)

    def _network_file(self, beside: Path | None) -> tuple[str, Path]:
        from earmark.engines.pretrained import download_wespeaker

        if self.name == "wespeaker":
            return self.name, download_wespeaker()
        family, _, file = self.name.partition(":")
        if f"{family}:FILE.onnx" not in FILE_ENGINES:
            raise EngineError(
                f"There is no engine {self.name!r}; run `earmark engine use builtin`."
            )
        places = [Path(file), *([beside / PureWindowsPath(file).name] if beside else [])]
        return family, next(filter(Path.exists, places), places[0])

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
