"""What the calls for browsing a library return. The field names are those of the JSON."""

from dataclasses import dataclass
from typing import Generic, Literal, NamedTuple, TypeVar

Item = TypeVar("Item")


@dataclass(frozen=True, kw_only=True)
class Page(Generic[Item]):
    """Part of a list, and the length of the whole."""

    items: tuple[Item, ...]
    total: int


@dataclass(frozen=True, kw_only=True)
class SpeciesEntry:
    """A species or other label, and how many recordings it labels, with audio and without."""

    scientific_name: str
    common_name: str | None
    code: str | None
    family: str | None
    non_bird: bool
    recordings: int
    without_audio: int
    other_names: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Coverage:
    """What a species' references lack, as in the view `coverage_gaps`."""

    scientific_name: str
    common_name: str | None
    known_from: Literal["audio", "metadata", "background"]
    with_audio: int
    recordists: int
    places: int
    missing_seasons: list[str]
    missing_sound_types: list[str]
    lacks: list[str]


@dataclass(frozen=True, kw_only=True)
class Locality:
    """A position to a hundredth of a degree, and how many records are there."""

    latitude: float
    longitude: float
    records: int


@dataclass(frozen=True, kw_only=True)
class Band:
    """A band of elevation, and how many records are in it."""

    from_m: int
    to_m: int
    records: int


@dataclass(frozen=True, kw_only=True)
class SpeciesDetails:
    """Where and when a species was recorded.

    Attributes:
        coverage: None for a species that labels nothing.
        places: The 2,000 that have most records.
        hours: Its records in each hour of the local day, from midnight.
        months: Its records in each month, from January.
    """

    species: SpeciesEntry
    coverage: Coverage | None
    places: tuple[Locality, ...]
    elevations: tuple[Band, ...]
    hours: tuple[int, ...]
    months: tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class Totals:
    """How much a library holds. Every change to its references advances `revision`."""

    recordings: int
    species: int
    hours: float
    removed: int
    without_audio: int
    default_method: str
    revision: int


@dataclass(frozen=True, kw_only=True)
class IndexStatus:
    """One method's index.

    Attributes:
        behind: How many recordings it lacks.
        problem: Why this client cannot use it, if it cannot.
    """

    method: str
    default: bool
    recordings: int
    behind: int
    codes: int
    pruned_codes: int
    buckets: int
    size_bytes: int
    fitted_for: int
    calibrated: bool
    parameters: dict[str, float | str]
    problem: str | None = None


@dataclass(frozen=True, kw_only=True)
class Status:
    """What a library holds. `roots` maps each audio root's name to its folder on this machine."""

    url: str
    recordings: int
    species: int
    hours: float
    removed: int
    missing_audio: int
    roots: dict[str, str]
    indexes: tuple[IndexStatus, ...]
    without_audio: int = 0


@dataclass(frozen=True, kw_only=True)
class Suspect:
    """A reference that may be mislabelled or repeated.

    Attributes:
        suspicion: From 0 to 1. It orders the list, and is not a probability.
        resembles: The other species that it sounds most like, or that of the recording it repeats.
        like_recording_id: The recording that it repeats, or that is most like it in that species.
    """

    recording_id: int
    path: str
    scientific_name: str
    problem: Literal["mislabelled", "duplicate"]
    suspicion: float
    resembles: str
    like_recording_id: int
    like_recording: str


class Suspects(NamedTuple):
    """The suspects that nobody has settled, and whether a newer audit is under way."""

    suspects: list[Suspect]
    auditing: bool
