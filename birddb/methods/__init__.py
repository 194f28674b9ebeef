"""The methods, one file each. A new one implements `base.Method` and is listed here."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from birddb.errors import UsageError
from birddb.methods.base import Method
from birddb.methods.texture import Texture

METHODS: dict[str, type[Any]] = {Texture.name: Texture}


def make_method(name: str, parameters: Mapping[str, object] | None = None) -> Method:
    """Return a method by name, with some of its parameters set to numbers or their text."""
    if name not in METHODS:
        raise UsageError(f"There is no method '{name}'. Choose from: {', '.join(METHODS)}.")
    defaults = parameters_of(METHODS[name]())
    values = {}
    for key, value in (parameters or {}).items():
        if key not in defaults:
            raise UsageError(f"{name} has no parameter '{key}'. It has: {', '.join(defaults)}.")
        try:
            values[key] = type(defaults[key])(str(value))
        except ValueError:
            raise UsageError(f"{key} takes a value like {defaults[key]}, not '{value}'.") from None
    method: Method = METHODS[name](**values)
    return method


def parameters_of(method: Any) -> dict[str, float]:
    """Return a method's parameters by name."""
    return dataclasses.asdict(method)
