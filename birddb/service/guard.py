"""Who may ask what. Every request passes here before its body is read."""

import hmac
import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from birddb.service.errors import problem
from birddb.service.settings import Settings, is_loopback

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self';"
    " img-src 'self' blob:; media-src blob:; base-uri 'none'; form-action 'none';"
    " frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
_MOST_JSON_BYTES = 65_536


class Guard:
    """Turns away other websites, callers without the token and large bodies, and sets headers."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer a request, or pass it on."""
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        is_api = scope["path"].startswith("/api/")
        is_upload = headers.get("content-type", "").lower().startswith("multipart/form-data")
        most = self._settings.most_upload_mb * 10**6 if is_upload else _MOST_JSON_BYTES
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > most:
                raise self._too_large(is_upload=is_upload)
            return message

        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = {"Cache-Control": "no-store" if is_api else "no-cache"}
                MutableHeaders(scope=message).update(_HEADERS | caching)
            await send(message)

        try:
            self._check_site(headers, opens_page=scope["path"] == "/" and scope["method"] == "GET")
            if is_api and scope["path"] != "/api/health":
                self._check_token(headers)
            if int(headers.get("content-length", 0)) > most:
                raise self._too_large(is_upload=is_upload)
        except HTTPException as refusal:
            response = problem(refusal.status_code, refusal.detail, refusal.headers)
            await response(scope, receive, marked)
        else:
            await self._app(scope, counted, marked)

    def _check_site(self, headers: Headers, *, opens_page: bool) -> None:
        host = headers.get("host", "").lower()
        # A website can point its own name at this machine, but cannot then know the token.
        if self._settings.token is None and not is_loopback(re.sub(r":\d+$", "", host)):
            raise HTTPException(
                403, "Without a token, birddb answers only to localhost and loopback addresses."
            )
        site, origin = headers.get("sec-fetch-site"), headers.get("origin")
        is_link = opens_page and headers.get("sec-fetch-dest") == "document"
        # A proxy may change Host, so a browser's own word that the origins agree is enough.
        is_ours = site == "same-origin" or (
            (site in (None, "none") or is_link)
            and (origin is None or origin.lower() in (f"http://{host}", f"https://{host}"))
        )
        if not is_ours:
            raise HTTPException(403, "Requests from other websites are refused.")

    def _check_token(self, headers: Headers) -> None:
        if (token := self._settings.token) is None:
            return
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if not hmac.compare_digest(
            f"{scheme.lower()} {given}".encode(), f"bearer {token}".encode()
        ):
            raise HTTPException(
                401,
                "The token is missing or wrong. Send it as `Authorization: Bearer TOKEN`.",
                {"WWW-Authenticate": "Bearer"},
            )

    def _too_large(self, *, is_upload: bool) -> HTTPException:
        if is_upload:
            return HTTPException(
                413,
                f"The upload is over the limit of {self._settings.most_upload_mb} MB. Send a part"
                " of it, or use the command line.",
            )
        return HTTPException(413, "The body is too large. Audio goes in a multipart form.")
