"""Building, pruning and checking indexes."""

import functools
from collections.abc import Mapping
from pathlib import Path

from birddb.db import indexes, recordings
from birddb.db.database import reading, rebuilding, writing
from birddb.errors import InputError, UsageError
from birddb.library.base import Base, PathLike
from birddb.methods import make_method
from birddb.methods.texture import Texture
from birddb.overviews import IndexStatus, Suspect, Suspects
from birddb.reports import SpeciesPruning
from birddb.workflows import curation, pruning
from birddb.workflows.auditing import audit
from birddb.workflows.building import build
from birddb.workflows.standing import StandingAudit
from birddb.workflows.upkeep import keep_up
from birddb.workflows.warm import hashed_name, open_hashed


class Indexing(Base):
    """The calls of `Library` that keep its indexes."""

    def indexes(self) -> list[IndexStatus]:
        """Describe each index."""
        with self._database.snapshot() as connection:
            return curation.index_statuses(connection)

    def build_index(
        self,
        method: str | None = None,
        parameters: Mapping[str, object] | None = None,
        *,
        reset: bool = False,
        model_dir: PathLike | None = None,
        default: bool = False,
    ) -> IndexStatus:
        """Fit a method's index afresh from the audio.

        Args:
            method: By default, the library's.
            parameters: Those that are not given stay as they were.
            reset: Let those that are not given take their defaults.
            model_dir: The folder of a model's weights. With none, BirdNET's are downloaded.
            default: Make it the index that answers when no method is named.

        Raises:
            InputError: Some audio has gone, so the old index was kept.
        """
        with self._database.connect() as connection:
            name = method or recordings.state(connection).default_method
            with rebuilding(connection):
                old = indexes.all_indexes(connection).get(name)
                before = old.parameters if old else {}
                kept = {k: value for k, value in before.items() if not reset or k == "model_dir"}
                settings = {**kept, **(parameters or {})}
                folder = None if model_dir is None else Path(model_dir)
                recipe = make_method(name, settings).equipped(folder, self._progress)
                build(connection, name, recipe, self._progress)
            keep_up(connection, self._progress, may_refit=False)
            if default:
                with writing(connection):
                    indexes.set_default(connection, name)
        return next(index for index in self.indexes() if index.method == name)

    def drop_index(self, method: str, *, force: bool = False) -> None:
        """Delete a method's index. The recordings stay, but a new one needs their audio.

        Raises:
            InputError: Some of that audio has gone, and `force` is not set.
        """
        with self._database.connect() as connection, rebuilding(connection), writing(connection):
            if not indexes.drop(connection, method):
                raise UsageError(f"There is no {method} index. `birddb index list` shows them.")
            if recordings.state(connection).default_method == method:
                indexes.set_default(connection, Texture.name)
            if not force and curation.count_missing(connection):
                raise InputError(
                    f"The {method} index is kept: it could not be built again, as the audio that"
                    " `birddb list --missing` shows has gone. --force drops it even so."
                )

    def prune(self, method: str | None = None, *, undo: bool = False) -> list[SpeciesPruning]:
        """Stop searching the codes whose neighbours all have other labels, or undo that.

        Later ingests, relabels and removals keep the pruning up to date.
        """
        with self._database.connect() as connection:
            with reading(connection):
                name = hashed_name(connection, method)
            with rebuilding(connection):
                if undo:
                    pruning.undo(connection, name)
                else:
                    pruning.prune(connection, name, self._progress, only_stale=False)
            keep_up(connection, self._progress, may_refit=False)
            with reading(connection):
                return pruning.summary(connection, name)

    def audit(self, method: str | None = None, *, everything: bool = False) -> list[Suspect]:
        """List the references that are probably mislabelled or repeated, the likeliest first.

        With `everything`, the list goes on through the rest of the library.
        """
        with self._database.snapshot() as connection:
            search = open_hashed(connection, method)
            return audit(connection, search, self._progress, everything=everything)

    def suspects(self, *, wait: bool = True) -> Suspects:
        """Give what `audit` would, keeping its result until the library changes.

        Without `wait`, this gives what is left of the last result while a new audit runs.
        """
        return self._standing_audit.read(self._database, wait=wait)

    @functools.cached_property
    def _standing_audit(self) -> StandingAudit:
        return StandingAudit()
