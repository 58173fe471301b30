"""What an engine file describes, and reading one.

An arrangement's `repr` is the fingerprint of the galleries that use it. Adding, renaming or
reordering a field here or in `FrontEnd` makes every one of them rebuild its voiceprints.
"""

import tomllib
from dataclasses import dataclass, fields
from typing import Any, Literal, TypeVar

from earmark.errors import EngineError, InputError
from earmark.features.front_end import FrontEnd
from earmark.formats.settings import conform, conformed
from earmark.models.gaussian_features import Reading

MAX_COMPONENTS, MAX_GAUSSIANS, MAX_TRANSFORMS = 1024, 256, 8


@dataclass(frozen=True)
class LdaStep:
    """Full rank, unless cut to `dimensions`."""

    dimensions: int | None = None
    shrinkage: float = 1e-6

    def __post_init__(self) -> None:
        conform(self)
        if not 0 <= self.shrinkage <= 1:
            raise InputError(f"shrinkage is {self.shrinkage}; use 0 to 1.")


@dataclass(frozen=True)
class GaussianStep:
    """`count` Gaussians, either `shared` by all speakers or each speaker's own."""

    count: int = 22
    reading: Reading = "log-density"
    shared: bool = True

    def __post_init__(self) -> None:
        conform(self)
        if not 1 <= self.count <= MAX_GAUSSIANS:
            raise InputError(f"count is {self.count}; use 1 to {MAX_GAUSSIANS}.")


@dataclass(frozen=True)
class SpeakerModel:
    """`gmm-ubm` adapts the means of one mixture fitted on everybody, by `relevance`."""

    kind: Literal["vq", "gmm", "gmm-ubm"] = "gmm"
    size: int = 32
    relevance: float = 16.0

    def __post_init__(self) -> None:
        conform(self)
        if not 1 <= self.size <= MAX_COMPONENTS:
            raise InputError(f"size is {self.size}; use 1 to {MAX_COMPONENTS}.")
        if not 0 < self.relevance <= 1e6:
            raise InputError(f"relevance is {self.relevance}; use a positive number such as 16.")


Step = LdaStep | GaussianStep


@dataclass(frozen=True)
class Arrangement:
    features: FrontEnd
    transforms: tuple[Step, ...] = ()
    model: SpeakerModel = SpeakerModel()

    def __post_init__(self) -> None:
        if len(self.transforms) > MAX_TRANSFORMS:
            raise InputError(f"there can be at most {MAX_TRANSFORMS} transforms.")
        width = len(self.features.columns)
        for index, step in enumerate(self.transforms, 1):
            if isinstance(step, LdaStep):
                if step.dimensions is not None and not 1 <= step.dimensions <= width:
                    raise InputError(
                        f"LDA can keep 1 to {width} dimensions, not {step.dimensions}."
                    )
                width = step.dimensions or width
            else:
                if not step.shared and (
                    index < len(self.transforms) or self.model.kind == "gmm-ubm"
                ):
                    raise InputError("a speaker's own Gaussians must come last, before vq or gmm.")
                width = step.count


def split_own(steps: tuple[Step, ...]) -> tuple[tuple[Step, ...], GaussianStep | None]:
    """The steps that all speakers share, and the last one if it is each speaker's own."""
    if steps and isinstance(steps[-1], GaussianStep) and not steps[-1].shared:
        return steps[:-1], steps[-1]
    return steps, None


_Section = TypeVar("_Section", FrontEnd, LdaStep, GaussianStep, SpeakerModel)


def parse_arrangement(text: str, origin: str) -> Arrangement:
    """Read an engine file's text. Keys and choices may be in any case.

    Raises:
        EngineError: Something is unknown or out of range. The message starts with `origin`.
    """
    try:
        tables = _lower_case(tomllib.loads(text))
        if not tables:
            raise InputError("it is empty; give [features], [[transforms]] or [model].")
        if unknown := set(tables) - {"features", "transforms", "model"}:
            raise InputError(f"{min(unknown)!r} is not [features], [[transforms]] or [model].")
        steps = tables.get("transforms", [])
        return Arrangement(
            _section(FrontEnd, tables.get("features", {}), "[features]"),
            tuple(map(_step, steps if isinstance(steps, list) else [steps])),
            _section(SpeakerModel, tables.get("model", {}), "[model]"),
        )
    except (ValueError, RecursionError) as error:  # TOML's errors and `InputError` are the first.
        raise EngineError(f"{origin}: {error}") from error


def _lower_case(value: Any) -> Any:
    if isinstance(value, dict):
        return {key.lower(): _lower_case(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_lower_case, value))
    return value.lower() if isinstance(value, str) else value


def _step(table: Any) -> Step:
    kind = table.pop("kind", "") if isinstance(table, dict) else "lda"
    if conformed("[[transforms]] kind", kind, Literal["lda", "gaussians"]) == "lda":
        return _section(LdaStep, table, "[[transforms]]")
    return _section(GaussianStep, table, "[[transforms]]")


def _section(kind: type[_Section], table: Any, where: str) -> _Section:
    """Each class checks its own values, as it does when it is made in Python."""
    if not isinstance(table, dict):
        raise InputError(f"{where} must be a table of keys and values.")
    keys = [field.name for field in fields(kind)]
    if unknown := set(table) - set(keys):
        raise InputError(f"{where} has no key {min(unknown)!r}; it takes {', '.join(keys)}.")
    try:
        return kind(**table)
    except InputError as error:
        raise InputError(f"{where} {error}") from error
