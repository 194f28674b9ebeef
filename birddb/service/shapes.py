"""Results as the command line's JSON, and as OpenAPI models that follow from their dataclasses."""

import datetime as dt
import functools
import inspect
import io
import json
import operator
import types
from collections.abc import Iterable
from dataclasses import is_dataclass
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from fastapi import Response
from pydantic import BaseModel, ConfigDict, Field, create_model

from birddb.exports import jsonl

_EXACT = ConfigDict(extra="forbid")
# JSON Schema's own formats demand a UTC offset, which a local clock may lack.
_CLOCKS = {
    dt.time: Annotated[str, Field(description="ISO 8601.", examples=["06:10:00"])],
    dt.datetime: Annotated[str, Field(description="ISO 8601.", examples=["2024-05-01T06:10:00"])],
    dt.tzinfo: str,
}


def answer(result: Any, status: int = 200) -> Response:
    """Send one result."""
    return Response(_json(result), status, media_type="application/json")


def listing(items: Iterable[Any], total: int | None, **more: bool) -> Response:
    """Send a page of results, and the length of the whole list."""
    rest = json.dumps({"total": total, **more}).removeprefix("{")
    body = f'{{"items": [{", ".join(map(_json, items))}], {rest}'
    return Response(body, media_type="application/json")


@functools.cache
def model_of(kind: type) -> type[BaseModel]:
    """Describe a dataclass or named tuple as it is written: an object with every field."""
    fields: dict[str, Any] = {
        name: (_written(hint), ...) for name, hint in get_type_hints(kind).items()
    }
    return create_model(kind.__name__, __doc__=inspect.getdoc(kind), __config__=_EXACT, **fields)


def page_model_of(kind: type, **more: type) -> type[BaseModel]:
    """Describe what `listing` sends."""
    hints = {"items": _written(types.GenericAlias(list, kind)), "total": int, **more}
    return _page_model(kind.__name__, tuple(hints.items()))


@functools.cache
def _page_model(name: str, hints: tuple[tuple[str, Any], ...]) -> type[BaseModel]:
    fields: dict[str, Any] = {field: (hint, ...) for field, hint in hints}
    return create_model(f"{name}Page", __config__=_EXACT, **fields)


def _written(hint: Any) -> Any:
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (Union, types.UnionType):
        return functools.reduce(operator.or_, map(_written, parts))
    if origin in (tuple, list):
        return types.GenericAlias(list, _written(parts[0]))
    if isinstance(hint, type) and (is_dataclass(hint) or hasattr(hint, "_fields")):
        return model_of(hint)
    return _CLOCKS.get(hint, hint)


def _json(result: Any) -> str:
    out = io.StringIO()
    jsonl.write(result, out)
    return out.getvalue().rstrip()
