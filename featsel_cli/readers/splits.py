"""Recognize the names of a dataset's splits, such as `train` and `test`.

The patterns are compiled on first use, because most runs need none of them.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

_PATTERN_BY_SPLIT = {
    "train": "train(?:ings?)?|trn|entrenamiento|treino|训练|訓練|学習|학습",
    "test": "test(?:ing|e(?![a-z]))?|tst|prueba|测试|測試|テスト|테스트",
    "dev": "dev(?:el(?:opment)?)?",
    "validation": "val(?:id(?:ation)?)?|验证|驗證|検証|검증",
    "eval": "eval(?:uation)?|h[eo]ld[-_ ]?out",
}
_SPLIT_PATTERN = "|".join(f"(?P<{split}>{pattern})" for split, pattern in _PATTERN_BY_SPLIT.items())
"""Any split, in a group that is named for it."""
_SPLIT_WORD_PATTERN = (
    f"(?<![a-z])(?:{'|'.join(_PATTERN_BY_SPLIT.values())}){{1,3}}(?:set|data)?(?![a-z])"
)
"""A whole word of up to three splits, such as `trainval` or `testset`."""
_BARE_SPLIT_PATTERN = r"(?i)(?:train|test|dev|validation)[\W\d_]*(?:\..*)?"
_AUXILIARY_NAME_PATTERN = (
    r"(?i)(?:unsup(?:ervised)?|unlabell?ed|extra|raw|(?:meta)?data|image|img|annotation|label"
    r"|classe|vocab(?:ulary)?|stop_?word|doc|script|src|sample|submission)s?(?![a-z])"
)
"""The first word in the name of a file or directory that accompanies splits."""
_HASH_PATTERN = r"(?<![a-z])[\da-f]{8,}(?![a-z])"
_SHARD_WORD_PATTERN = (
    r"[a-z]{1,2}|part|shard|chunk|batch"
    r"|jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
"""A word that numbers the shards of one split, such as a letter code or a month."""
_NON_LETTERS_PATTERN = r"[\W\d_]+"


class DatasetSplit(NamedTuple):
    """The split that a path belongs to."""

    names: tuple[str, ...]
    """Empty for a path that mentions no split, and several for `trainval`."""
    variant: tuple[str, ...] = ()
    """The words that qualify the split, such as `small` in `train_small.csv`."""


def find_split_names(name: str) -> tuple[str, ...]:
    """Return the splits that `name` mentions as words: `("train",)` for `KDDTrain+.csv`."""
    split_words = " ".join(re.findall(_SPLIT_WORD_PATTERN, _split_camel_case(name)))
    if not split_words:
        return ()
    return tuple(str(match.lastgroup) for match in re.finditer(_SPLIT_PATTERN, split_words))


def identify_splits(paths: Collection[str]) -> dict[str, DatasetSplit]:
    """Return the dataset split, such as train or test, that each of `paths` names, by path.

    `paths` are relative and have no format extension. The shards of one split get equal values.
    """
    contrasting_splits = _find_contrasting_splits(paths)
    words_by_path = {path: _list_words(path.rpartition("/")[2]) for path in paths}
    # In the middle of every name, as in `blood_test_north`, the word is part of the subject.
    has_variants = any(
        find_split_names(" ".join(words[:1] + words[-1:])) for words in words_by_path.values()
    )
    return {
        path: DatasetSplit(
            names=find_split_names(path) or contrasting_splits.get(path, ()),
            variant=_find_variant(words) if has_variants else (),
        )
        for path, words in words_by_path.items()
    }


def is_split_name_set(names: Collection[str]) -> bool:
    """Return True if `names` are dataset splits, such as `train` and `test`, and not classes.

    A few mentions among ordinary names, as in `bus`, `car` and `train`, are not enough.
    """
    contrasting_splits = _find_contrasting_splits(names)
    if ("train",) in contrasting_splits.values():
        return True
    candidates = [
        name
        for name in names
        if find_split_names(name) or not re.match(_AUXILIARY_NAME_PATTERN, name)
    ]
    mentioned_splits = {find_split_names(name) for name in candidates}
    if len(mentioned_splits) > 1 and () not in mentioned_splits:
        return True
    split_count = sum(
        name in contrasting_splits or bool(re.fullmatch(_BARE_SPLIT_PATTERN, name))
        for name in names
    )
    return 2 * split_count >= max(len(candidates), 1)


def _split_camel_case(name: str) -> str:
    """Return `name` in lowercase, with a space at each camel-case boundary."""
    return re.sub(r"(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", " ", name).lower()


def _list_words(name: str) -> list[str]:
    """Return the lowercase words of `name`, split at camel case too, without numbers or hashes."""
    text = re.sub(_HASH_PATTERN, " ", _split_camel_case(name))
    return re.sub(_NON_LETTERS_PATTERN, " ", text).split()


def _find_variant(words: list[str]) -> tuple[str, ...]:
    """Return the `words` after the first that names a split, except for shard identifiers."""
    start = next((index for index, word in enumerate(words) if find_split_names(word)), len(words))
    return tuple(word for word in words[start + 1 :] if not re.fullmatch(_SHARD_WORD_PATTERN, word))


def _find_contrasting_splits(names: Collection[str]) -> dict[str, tuple[str, ...]]:
    """Return the split of each name that differs from another only in its split and its numbers.

    The split need not be a whole word: `emotrain` contrasts with `emotest`.
    """
    split_regex = re.compile(_SPLIT_PATTERN)
    splits_by_affixes = defaultdict[tuple[str, str], dict[str, str]](dict)
    for name in names:
        letters = re.sub(_NON_LETTERS_PATTERN, "", name.lower())
        start = 0
        while match := split_regex.search(letters, start):
            affixes = letters[: match.start()], letters[match.end() :]
            splits_by_affixes[affixes][name] = str(match.lastgroup)
            start = match.start() + 1
    return {
        name: (split,)
        for split_by_name in splits_by_affixes.values()
        if len(set(split_by_name.values())) > 1
        for name, split in split_by_name.items()
    }
