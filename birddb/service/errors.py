"""Failures as JSON, with a status that says whose they are."""

import contextlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from birddb.audio.limited import TooLongError
from birddb.db.reuse import is_outage
from birddb.errors import BirddbError, InputError, UsageError

AWAY = "The database is not answering. The service recovers by itself, so try again shortly."
# The library's advice names the command line's options, which a request does not have.
_ADVICE = {
    "Choose another --method.": (
        "Change the default index, as with `birddb index build texture --default`."
    ),
    "Leave out --all-species, or add --method birdnet.": (
        "Leave out all_species, or give birdnet as the method."
    ),
}


@dataclass(frozen=True)
class Problem:
    """Why a request failed, and what to do about it."""

    detail: str


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    """Make the answer to a request that failed."""
    headers = {**(headers or {}), **({"Retry-After": "2"} if status == 503 else {})}
    return Response(json.dumps(vars(Problem(detail))), status, headers, "application/json")


@contextlib.contextmanager
def input_errors_as(status: int) -> Iterator[None]:
    """Say what it means when the library cannot use what it is given in this block."""
    try:
        yield
    except InputError as error:
        raise HTTPException(status, str(error)) from None


def explain_errors(app: FastAPI) -> None:
    """Give every failure the same shape."""

    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> Response:
        return problem(error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        faults = (f"{fault['loc'][-1]}: {fault['msg']}." for fault in error.errors()[:5])
        return problem(422, " ".join(faults).replace("Value error, ", ""))

    @app.exception_handler(BirddbError)
    async def failed(_: Request, error: BirddbError) -> Response:
        told = str(error)
        for for_commands, for_requests in _ADVICE.items():
            told = told.replace(for_commands, for_requests)
        if isinstance(error, InputError | UsageError):
            return problem(413 if isinstance(error, TooLongError) else 422, told)
        return problem(503, f"{AWAY} ({told})") if is_outage(error) else problem(409, told)

    @app.exception_handler(Exception)
    async def crashed(_: Request, error: Exception) -> Response:
        cause = error.strerror if isinstance(error, OSError) else type(error).__name__
        return problem(500, f"birddb failed ({cause}). The service's log has the details.")
