"""What an engine file describes, and reading one."""

import tomllib
import types
import typing
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from earmark.errors import EngineError, InputError
from earmark.features.front_end import FrontEnd
from earmark.models.gaussian_features import Reading

_Section = TypeVar("_Section")
MAX_COMPONENTS, MAX_GAUSSIANS, MAX_TRANSFORMS = 1024, 256, 8


@dataclass(frozen=True)
class LdaStep:
    """Full rank, unless cut to `dimensions`."""

    dimensions: int | None = None
    shrinkage: float = 1e-6

    def __post_init__(self) -> None:
        if not 0 <= self.shrinkage <= 1:
            raise InputError(f"shrinkage is {self.shrinkage}; use 0 to 1.")


@dataclass(frozen=True)
class GaussianStep:
    """`count` Gaussians, either `shared` by all speakers or each speaker's own."""

    count: int = 22
    reading: Reading = "log-density"
    shared: bool = True

    def __post_init__(self) -> None:
        if not 1 <= self.count <= MAX_GAUSSIANS:
            raise InputError(f"count is {self.count}; use 1 to {MAX_GAUSSIANS}.")


@dataclass(frozen=True)
class SpeakerModel:
    """`gmm-ubm` adapts the means of one mixture fitted on everybody, by `relevance`."""

    kind: Literal["vq", "gmm", "gmm-ubm"] = "gmm"
    size: int = 32
    relevance: float = 16.0

    def __post_init__(self) -> None:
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


def parse_arrangement(text: str, origin: str) -> Arrangement:
    try:
        tables = _lower_keys(tomllib.loads(text), "the file")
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
    except (tomllib.TOMLDecodeError, InputError) as error:
        raise EngineError(f"{origin}: {error}") from error


def _lower_keys(table: Any, where: str) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise InputError(f"{where} must be a table of keys and values.")
    return {key.lower(): value for key, value in table.items()}


def _step(table: Any) -> Step:
    table = _lower_keys(table, "[[transforms]]")
    if _value(Literal["lda", "gaussians"], table.pop("kind", ""), "[[transforms]] kind") == "lda":
        return _section(LdaStep, table, "[[transforms]]")
    return _section(GaussianStep, table, "[[transforms]]")


def _section(kind: type[_Section], table: Any, where: str) -> _Section:
    hints, table = typing.get_type_hints(kind), _lower_keys(table, where)
    if unknown := set(table) - set(hints):
        raise InputError(f"{where} has no key {min(unknown)!r}; it takes {', '.join(hints)}.")
    return kind(**{key: _value(hints[key], table[key], f"{where} {key}") for key in table})


def _value(hint: Any, value: Any, where: str) -> Any:
    origin, options = typing.get_origin(hint), typing.get_args(hint)
    if origin is tuple:
        return tuple(
            _value(options[0], v, where) for v in (value if type(value) is list else [value])
        )
    if origin is types.UnionType:
        return _value(options[0], value, where)
    if origin is Literal:
        if str(value).lower() not in options:
            raise InputError(f"{where} is {value!r}; use one of {', '.join(options)}.")
        return value.lower()
    if type(value) is not hint and (hint, type(value)) != (float, int):
        wanted = {int: "a whole number", float: "a number", bool: "true or false"}[hint]
        raise InputError(f"{where} is {value!r}; it must be {wanted}.")
    return hint(value)
