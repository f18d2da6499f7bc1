"""Finds the features that a user's ranking or list names."""

from typing import NamedTuple

import numpy as np

from featsel_cli.core.arrays import IntArray
from featsel_cli.errors import DataError, format_list, pluralize
from featsel_cli.features.protocols import FeatureStatistics
from featsel_cli.scoring.methods import get_method
from featsel_cli.selection.ranking import Ranking

_MAX_LISTED_NAMES = 5


class VocabularyMatch(NamedTuple):
    """The features of a ranking that were counted, and those that were not, in its order."""

    feature_indices: IntArray
    absent_names: list[str]


def match_vocabulary(statistics: FeatureStatistics, ranking: Ranking) -> VocabularyMatch:
    """Return the indices in `statistics` of the features of `ranking`, and its other names.

    `ranking` must not be a bare list, since a term and a column may have the same name.
    """
    scorable_indices, _ = statistics.find_scorable_features(get_method("ig"))
    scorable_names = statistics.get_feature_names(scorable_indices).to_pylist()
    is_term = statistics.compute_term_mask(scorable_indices).tolist()
    scorable_keys = zip(scorable_names, is_term, strict=True)
    index_by_key = dict(zip(scorable_keys, scorable_indices.tolist(), strict=True))
    keys = list(zip(ranking.unique_names, ranking.is_term, strict=True))
    return VocabularyMatch(
        np.array([index_by_key[key] for key in keys if key in index_by_key], np.int64),
        [name for name, flag in keys if (name, flag) not in index_by_key],
    )


def describe_vocabulary_match(
    match: VocabularyMatch, ranking: Ranking, feature_noun: str
) -> list[str]:
    """Return notes on `ranking` and its absent names. Raise DataError if all are absent."""
    names = format_list(map(repr, match.absent_names), _MAX_LISTED_NAMES)
    if not len(match.feature_indices):
        raise DataError(
            f"the input has none of the {feature_noun}s of {ranking.source_name} ({names}); pass a "
            "selection that was made for this kind of data"
        )
    if not match.absent_names:
        return ranking.notes
    absent_count = pluralize(len(match.absent_names), feature_noun)
    return [
        *ranking.notes,
        f"{absent_count} of {ranking.source_name} not found in the input: {names}",
    ]
