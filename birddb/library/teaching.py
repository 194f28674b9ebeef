"""Reviewing detections and references, adding clips, and undoing that."""

from numpy.typing import ArrayLike

from birddb.context import Context
from birddb.db import decisions
from birddb.decisions import Action, Decision
from birddb.library.base import Base, PathLike
from birddb.workflows import reviewing, teaching
from birddb.workflows.browsing import check_page
from birddb.workflows.upkeep import keep_up
from birddb.workflows.uploads import upload_of


class Teaching(Base):
    """The calls of `Library` that record people's decisions.

    In each, `by` is who decides: by default, the user of this process.
    """

    def add_reference(
        self,
        audio: PathLike | bytes | ArrayLike,
        *,
        species: str,
        name: str | None = None,
        sample_rate_hz: int | None = None,
        start_s: float | None = None,
        end_s: float | None = None,
        common_name: str | None = None,
        recordist: str | None = None,
        licence: str | None = None,
        context: Context | None = None,
        non_bird: bool = False,
        by: str | None = None,
    ) -> Decision:
        """Keep audio in the database as a reference, which counts in the next query.

        Audio that the library has under this label is confirmed, and removed audio comes back.

        Args:
            audio: A file, a file's bytes, or samples.
            species: Its label.
            name: The name of the file, which may hold a recorder's time.
            sample_rate_hz: The rate of the samples. A file knows its own.
            start_s: Where the label starts to hold, if not at the start.
            end_s: Where it stops, if not at the end.
            common_name: That species' common name.
            recordist: Who recorded it.
            licence: Its terms of use.
            context: Where and when it was recorded. A file's own metadata fills any gaps.
            non_bird: The label is a nuisance sound, which makes its matches `no_match`.
            by: Who adds it.

        Raises:
            InputError: It cannot be decoded, or the library has it under another label.
        """
        upload = upload_of(audio, name, sample_rate_hz)
        with self._database.connect() as connection:
            return teaching.add_reference(
                connection,
                upload,
                self._progress,
                species=species,
                seconds=(start_s, end_s),
                common_name=common_name,
                credits=teaching.credits_of(recordist, licence),
                context=context,
                non_bird=non_bird,
                by=by,
            )

    def review(
        self,
        detection_id: int,
        action: Action,
        *,
        species: str | None = None,
        by: str | None = None,
    ) -> Decision:
        """Confirm or reject a detection, or relabel it as `species`. That outlasts any rerun."""
        with self._database.connect() as connection:
            return reviewing.review(connection, detection_id, action, species, by)

    def teach(
        self,
        detection_id: int,
        *,
        species: str | None = None,
        recordist: str | None = None,
        by: str | None = None,
    ) -> Decision:
        """Confirm a detection, and keep its clip in the database as a reference.

        Its label is `species`, else what it was relabelled as, else what it was detected as.

        Raises:
            InputError: Its file has moved or changed.
        """
        with self._database.connect() as connection:
            return teaching.teach(
                connection,
                detection_id,
                self._progress,
                species=species,
                recordist=recordist,
                by=by,
            )

    def review_reference(
        self,
        recording_id: int,
        action: Action,
        *,
        species: str | None = None,
        by: str | None = None,
    ) -> Decision:
        """Confirm a reference, which `audit` then passes over, or remove it, or relabel it."""
        with self._database.connect() as connection:
            decision = reviewing.review_reference(connection, recording_id, action, species, by)
            if action != "confirm":
                keep_up(connection, self._progress, may_refit=False)
            return decision

    def decisions(self, *, limit: int | None = None, offset: int = 0) -> list[Decision]:
        """List decisions, newest first, with those that were undone."""
        check_page(limit, offset)
        with self._database.snapshot() as connection:
            return decisions.listed(connection, limit, offset)

    def decision(self, decision_id: int) -> Decision:
        """Read one decision, even one that was undone, or raise InputError."""
        with self._database.snapshot() as connection:
            return decisions.by_id(connection, decision_id)

    def count_decisions(self) -> int:
        """Count what `decisions` lists."""
        with self._database.snapshot() as connection:
            return decisions.count(connection)

    def undo(self, decision_id: int) -> Decision:
        """Put back what a decision changed. Audio that it added is removed, but never deleted.

        Raises:
            InputError: A later change is in the way.
        """
        with self._database.connect() as connection:
            decision = reviewing.undo(connection, decision_id)
            if decision.recording_id:
                keep_up(connection, self._progress, may_refit=False)
            return decision
