"""Users' text, tidied for storing and for comparing."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Collection

from birddb.errors import UsageError

MAX_NAME_LENGTH = 200

_COLOUR_CODES = re.compile(r"\x1b\[[0-9;]*m")
_SPACES_AND_CONTROLS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
# Latin endings, which keep `Great spotted woodpecker` and `Turdus merula alarm` from being folded.
_LATIN = r"[a-z]*(?:[aix]|ae|[ui]s|um|[aeonpy]s|color|niger|major|minor|ater)"
_TRINOMIAL = re.compile(
    rf"(?i)([a-z]+ ([a-z]+))(?: (?:ssp|subsp)\.? [a-z]+| \2)|([a-z]+ {_LATIN}) {_LATIN}"
)
_INVISIBLE = re.compile("[\u200b\ufeff\ud800-\udfff]")


def tidy(text: str) -> str:
    """Return the text on one line, with composed accents and no control characters."""
    text = _INVISIBLE.sub("", _COLOUR_CODES.sub("", text))
    return unicodedata.normalize("NFC", _SPACES_AND_CONTROLS.sub(" ", text).strip())


def is_text(name: str) -> bool:
    """Tell whether a name can be stored. A file's may hold bytes that its locale cannot decode."""
    try:
        name.encode()
    except UnicodeEncodeError:
        return False
    return True


def species_name(text: str) -> str:
    """Return a tidy species name, or raise UsageError."""
    name = tidy(text)
    if not name_key(name):
        raise UsageError("the species name is empty")
    if len(name) > MAX_NAME_LENGTH:
        raise UsageError(f"the species name is longer than {MAX_NAME_LENGTH} characters")
    return name


@functools.lru_cache(maxsize=1 << 16)
def name_key(name: str) -> str:
    """Return what `Turdus merula`, `TURDUS  MERULA` and `turdus_merula` have in common."""
    return tidy(name.replace("_", " ")).casefold()


def is_unlabelled(name: str) -> bool:
    """Tell whether a label is the one that names nothing, as the view `no_species` has it."""
    return name_key(name) in ("unlabelled", "unlabeled")


def is_trinomial(name: str) -> bool:
    """Tell whether a name is that of a subspecies, such as `Motacilla alba yarrellii`."""
    return binomial(name) != name


@functools.lru_cache(maxsize=1 << 16)
def binomial(name: str) -> str:
    """Return the species of a subspecies, and any other name as it is."""
    found = _TRINOMIAL.fullmatch(name.replace("_", " "))
    return (found[1] or found[3]) if found else name


def share_epithet(one: str, other: str) -> bool:
    """Tell whether two names could be one species in two genera, which may change the ending."""
    stems = {name_key(name).rpartition(" ")[2].rstrip("aeimsu") for name in (one, other)}
    return len(stems) == 1


def both_names(scientific_name: str, common_name: str | None) -> str:
    """Write `Turdus merula (Blackbird)`, or the first alone if the second adds nothing."""
    if common_name and common_name != scientific_name:
        return f"{scientific_name} ({common_name})"
    return scientific_name


def first_of(names: Collection[str], most: int = 20) -> str:
    """List names for a message, cutting a long list short."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(itertools.islice(names, most)) + more
