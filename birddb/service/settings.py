"""What a service allows."""

import ipaddress
import re
from dataclasses import dataclass, field

from birddb.errors import UsageError

SHORTEST_TOKEN = 16


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Where a service listens, who may use it, and its limits.

    Attributes:
        token: What callers must send. Only a loopback address may go without one.
        most_upload_mb: The size of one request, in millions of bytes.
        longest_s: The decoded length of one upload.
    """

    host: str = "127.0.0.1"
    port: int = 8417
    token: str | None = field(default=None, repr=False)
    read_only: bool = False
    most_upload_mb: int = 256
    longest_s: int = 1_800

    def __post_init__(self) -> None:
        how = (
            "Make one with `openssl rand -hex 24`, and put it in BIRDDB_TOKEN or in a file named by"
            " --token-file."
        )
        if self.token is None and not is_loopback(self.host):
            raise UsageError(f"Other machines can reach '{self.host}', so it needs a token. {how}")
        if self.token is not None and not re.fullmatch(rf"[!-~]{{{SHORTEST_TOKEN},}}", self.token):
            raise UsageError(
                f"The token must be {SHORTEST_TOKEN} or more ASCII characters, with no space. {how}"
            )


def is_loopback(host: str) -> bool:
    """Tell whether a name or address can only mean this machine. No DNS is asked."""
    try:
        return ipaddress.ip_address(host.removeprefix("[").removesuffix("]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"
