"""The words that a user adds to the Chinese segmenter."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from featsel_cli.errors import DataError

_DIGEST_LENGTH = 12


@dataclass(frozen=True)
class UserDictionary:
    """A word list and its digest. Equality uses only the digest, which is all that a spec holds."""

    digest: str
    entries: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """Each entry is a word, optionally followed by a space and its frequency."""

    @classmethod
    def from_entries(cls, entries: Iterable[str]) -> Self:
        """Create a dictionary of the distinct `entries`, sorted, and compute its digest."""
        from hashlib import sha256

        sorted_entries = tuple(sorted(set(entries)))
        digest = sha256("\n".join(sorted_entries).encode()).hexdigest()
        return cls(digest[:_DIGEST_LENGTH], sorted_entries)

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, Any]) -> Self | None:
        """Return the dictionary in the JSON `metadata` of a ranking or count file, or None."""
        return cls.from_entries(metadata["dictionary"]) if "dictionary" in metadata else None

    def require_entries(self) -> None:
        """Raise DataError if the dictionary has no entries, because only its digest was stored."""
        if not self.entries:
            raise DataError(
                f"this selection was made with a dictionary (digest {self.digest}), but the "
                "training cells of its first row, which held the words, are missing; "
                "pass `--dictionary FILE`"
            )

    def parse_entries(self) -> list[tuple[str, int | None]]:
        """Return (word, frequency) pairs. The frequency is None if the entry has none."""
        partitions = (entry.partition(" ") for entry in self.entries)
        return [(word, int(frequency) if frequency else None) for word, _, frequency in partitions]

    def __str__(self) -> str:
        """Return the digest, which identifies the dictionary in an analysis spec."""
        return self.digest
