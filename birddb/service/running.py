"""Listening on an address until told to stop."""

import gc
import socket
from collections.abc import Callable

import uvicorn

from birddb.errors import BirddbError
from birddb.library import Library
from birddb.service.app import create_app
from birddb.service.settings import Settings


class Server(uvicorn.Server):
    """Serves a library, and calls `ready` with its URL once it is warm.

    The port is taken at once, so that a clash shows before the warming up.
    """

    def __init__(self, library: Library, settings: Settings, ready: Callable[[str], None]) -> None:
        config = uvicorn.Config(
            create_app(library, settings),
            lifespan="on",
            ws="none",
            log_level="warning",
            access_log=False,  # Searches name the species that people are after.
            server_header=False,
            proxy_headers=False,
            timeout_graceful_shutdown=5,
        )
        super().__init__(config)
        self._ready = ready
        self.socket = _bound(settings.host.strip("[]"), settings.port)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        """Warm up, and begin to answer."""
        await super().startup([self.socket])
        if self.started:
            host, port, *_ = self.socket.getsockname()
            self._ready(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")


def serve(library: Library, settings: Settings, announce: Callable[[str], None]) -> None:
    """Serve until the process is interrupted or terminated."""

    def ready(url: str) -> None:
        # Requests leave cycles that hold arrays, so collect often, but never what start-up made.
        gc.collect()
        gc.freeze()
        gc.set_threshold(2_000)
        announce(url)

    server = Server(library, settings, ready)
    library.revision()  # A wrong URL or an old schema is an error now, and not at each request.
    server.run()


def _bound(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(
            host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE
        )
        family, kind, protocol, _, address = min(found)  # IPv4, if a name has both kinds.
        # asyncio turns off Nagle's 40 ms delay only on sockets that name their protocol.
        bound = socket.socket(family, kind, protocol)
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.bind(address)
        bound.listen()
    except (OSError, UnicodeError) as error:
        raise BirddbError(
            f"Cannot listen on {host}, port {port}: {getattr(error, 'strerror', error)}. Choose"
            " another --host or --port."
        ) from None
    return bound
