"""What the schema is written in: parts, arrays with named dimensions, and records that check themselves."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Self, TypeVar

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
    WrapValidator,
    model_validator,
)

OF_A_BLOCK = ("P", "U", "V")
Value = TypeVar("Value")


@dataclass
class Sizes:
    """Each dimension's size where it first appeared. One named in lower case holds only within its part."""

    is_saving: bool
    known: dict[str, Any] = field(default_factory=dict)
    block: str = ""

    def agree(self, dimension: str | int, size: Any) -> None:
        name = f"{dimension} of {self.block}" if dimension in OF_A_BLOCK else str(dimension)
        expected = dimension if isinstance(dimension, int) else self.known.setdefault(name, size)
        require(size == expected, f"{size} does not fit the rest, which has {expected}")


def sizes(info: ValidationInfo) -> Sizes:
    assert isinstance(info.context, Sizes)
    return info.context


def require(sound: object, fault: str) -> None:
    if not sound:
        raise ValueError(fault)


def shape(*dimensions: str | int, kinds: str = "fiu", finite: bool = False) -> AfterValidator:
    """An array with these dimensions, of these kinds of NumPy type. ``"..."`` is a dimension of any size."""

    def check(array: np.ndarray, info: ValidationInfo) -> np.ndarray:
        require(array.ndim == len(dimensions) and array.dtype.kind in kinds, "this is the wrong kind of array")
        require(not finite or np.isfinite(array).all(), "some numbers are not finite")
        for dimension, size in zip(dimensions, array.shape, strict=True):
            if dimension != "...":
                sizes(info).agree(dimension, size)
        return array

    return AfterValidator(check)


def sets(dimension: str, size_of: Callable[[Any], Any]) -> AfterValidator:
    """A value that has a size along this dimension."""

    def check(value: Any, info: ValidationInfo) -> Any:
        sizes(info).agree(dimension, size_of(value))
        return value

    return AfterValidator(check)


def _among_features(indices: np.ndarray, info: ValidationInfo) -> np.ndarray:
    n_features = sizes(info).known.get(f"P of {sizes(info).block}" if sizes(info).block else "C", 0)
    require(((indices >= 0) & (indices < n_features)).all(), "there is no such feature")
    return indices


def _each_block(values: Any, validate: Callable[[Any], dict], info: ValidationInfo) -> dict:
    require(isinstance(values, dict) and values, "there must be an entry for each block")
    sizes(info).agree("Blocks", list(values))
    found: dict[str, Any] = {}
    for name, value in values.items():
        sizes(info).block = name
        found |= validate({name: value})
    sizes(info).block = ""
    return found


AMONG_FEATURES = AfterValidator(_among_features)
"""Indices of the block's features or, outside a block, of the covariates."""
ByBlock = Annotated[dict[str, Value], WrapValidator(_each_block)]


@dataclass(frozen=True)
class Record:
    """Marks a value that is saved as whatever `write` gives, and that `read` checks."""

    read: Callable[[Any], Any]
    write: Callable[[Any], Any] = lambda value: value.to_record()

    def __get_pydantic_core_schema__(self, _: Any, handler: Any) -> Any:
        def validate(value: Any, info: ValidationInfo) -> Any:
            return value if sizes(info).is_saving else self.read(value)

        return handler.generate_schema(Annotated[Any, PlainValidator(validate), PlainSerializer(self.write)])


class FilePart(BaseModel):
    """An object in the file. A field is named as in the class that it `builds`; where its key differs, an alias."""

    model_config = ConfigDict(arbitrary_types_allowed=True, from_attributes=True, populate_by_name=True)
    builds: ClassVar[Callable[..., Any]] = dict

    @model_validator(mode="after")
    def _forget_own_dimensions(self, info: ValidationInfo) -> Self:
        sizes(info).known = {name: size for name, size in sizes(info).known.items() if not name.islower()}
        return self


def built(value: Any) -> Any:
    """With each part, at any depth, as the object that it stands for."""
    if isinstance(value, FilePart):
        return type(value).builds(**built(dict(value)))
    if isinstance(value, dict):
        return {key: built(each) for key, each in value.items()}
    return [built(each) for each in value] if isinstance(value, list) else value
