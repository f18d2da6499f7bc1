"""Extraction of rows from a parsed JSON document.

The rows may be a list of objects, equally long columns, texts by class, or a pandas DataFrame.
"""

import json
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from featsel_cli.core.shell import quote_argument
from featsel_cli.errors import DataError, format_list
from featsel_cli.readers.splits import find_split_names

JsonObject = dict[str, Any]
JsonArray = list[Any]
ListsByPath = dict[str, JsonArray]
"""The lists in a document, keyed by their jq paths."""

_MIN_ROWS_FRACTION = 0.75
"""Rows take at least this fraction of a document. Lists that take less are cells of one row."""
_MIN_MEAN_TEXT_BYTES = 10
"""Texts are at least this long on average, and labels seldom are."""
_COLUMNS_JQ_PROGRAM = "keys_unsorted as $k | [.[]] | transpose[] | with_entries(.key |= $k[.])"
_CLASSES_JQ_PROGRAM = 'to_entries[] | {"label": .key, "text": .value[]}'


class _OrientationPenalty(NamedTuple):
    """Evidence, strongest first, that some keys identify rows and not columns."""

    has_numeric_names: bool
    has_mixed_types: bool
    column_count: int


def is_single_row(document: JsonObject, has_jsonl_extension: bool) -> bool:
    """Return True if `document`, the only line of an input, is a row and not a set of rows."""
    if _extract_pandas_rows(document) is not None:
        return False
    if _find_split_keys(document) and not has_jsonl_extension:
        return False
    lists = dict(_iter_lists(document))
    has_object_lists = bool(_find_object_lists(lists))
    if _has_only(list, document.values()):
        has_rows = _has_equal_lengths(lists) or _has_texts_by_class(lists) or has_object_lists
        return has_jsonl_extension and not has_rows
    if has_jsonl_extension or (len(lists) < 2 and not has_object_lists):
        return True
    return len(json.dumps(list(lists.values()))) < _MIN_ROWS_FRACTION * len(json.dumps(document))


def extract_rows(document: JsonObject | JsonArray, input_name: str) -> JsonArray:
    """Return the rows in `document`. Raise `DataError` if it has none, or is ambiguous."""
    if isinstance(document, list):
        if document and _has_only(list, document):
            raise DataError(
                f"{input_name} contains arrays, not objects; convert it with: "
                + _format_extraction_command(".", document)
            )
        return document
    _check_single_split(document, input_name)
    pandas_rows = _extract_pandas_rows(document)
    if pandas_rows is not None:
        return pandas_rows
    lists = dict(_iter_lists(document))
    object_list_paths = _find_object_lists(lists)
    if _has_only(list, document.values()) and len(object_list_paths) < len(lists):
        rows = _convert_lists_to_rows(document, input_name)
        if rows is not None:
            return rows
    if len(object_list_paths) == 1:
        return lists[object_list_paths[0]]
    if object_list_paths:
        raise DataError(
            f"{input_name} has several lists of rows ({format_list(object_list_paths)}); extract "
            f"one, for example with: {_format_jq_command(f'{object_list_paths[0]}[]')}"
        )
    lengths = format_list(f"{path} has {len(items):,}" for path, items in lists.items())
    detail = f" (of its lists, {lengths})" if lists else ""
    raise DataError(
        f"{input_name} is one JSON object, but is not a list of objects, equally long columns or "
        f"texts by class{detail}; write each row as an object on its own line, in a .jsonl file"
    )


def _check_single_split(document: JsonObject, input_name: str) -> None:
    """Raise `DataError` if the keys of `document` name several splits, such as train and test."""
    split_keys = _find_split_keys(document)
    if not split_keys:
        return
    training_keys = (key for key in split_keys if "train" in find_split_names(key))
    key = next(training_keys, split_keys[0])
    raise DataError(
        f"{input_name} contains several splits ({format_list(split_keys)}); extract one, for "
        f"example with: {_format_extraction_command(_format_jq_path(key), document[key])}"
    )


def _find_split_keys(document: JsonObject) -> list[str]:
    """Return the keys of `document` that name dataset splits, such as train and test.

    Return [] unless they name several splits and are most of the keys with list or object values.
    """
    container_keys = [key for key, value in document.items() if isinstance(value, list | dict)]
    split_keys = [key for key in container_keys if find_split_names(key)]
    distinct_splits = {find_split_names(key) for key in split_keys}
    if len(distinct_splits) > 1 and len(split_keys) > len(container_keys) / 2:
        return split_keys
    return []


def _convert_lists_to_rows(lists: dict[str, JsonArray], input_name: str) -> JsonArray | None:
    """Return row objects from `lists` that are equally long columns or texts by class, or None.

    Raise `DataError` if both interpretations are possible.
    """
    is_columns = _has_equal_lengths(lists)
    is_classes = _has_texts_by_class(lists)
    if is_columns and is_classes:
        raise DataError(
            f"{input_name} has equally long lists of texts, so {format_list(lists)} may be classes "
            "or columns; convert it to JSON Lines, for classes with: "
            f"{_format_jq_command(_CLASSES_JQ_PROGRAM)}, or for columns with: "
            + _format_jq_command(_COLUMNS_JQ_PROGRAM)
        )
    if is_columns:
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    if is_classes:
        return [{"label": label, "text": text} for label, texts in lists.items() for text in texts]
    return None


def _iter_lists(node: JsonObject, parent_path: str = "") -> Iterator[tuple[str, JsonArray]]:
    """Yield `(jq_path, list)` for each list in `node` or in its nested objects."""
    for key, value in node.items():
        if isinstance(value, list):
            yield parent_path + _format_jq_path(key), value
        elif isinstance(value, dict):
            yield from _iter_lists(value, parent_path + _format_jq_path(key))


def _find_object_lists(lists: ListsByPath) -> list[str]:
    """Return the paths of the non-empty lists that contain only objects."""
    return [path for path, items in lists.items() if items and _has_only(dict, items)]


def _has_equal_lengths(lists: dict[str, JsonArray]) -> bool:
    """Return True if the dict `lists` is not empty, and all of its values have one length."""
    return len({len(items) for items in lists.values()}) == 1


def _has_texts_by_class(lists: dict[str, JsonArray]) -> bool:
    """Return True if several `lists` are non-empty and all hold texts, so none holds labels."""
    non_empty_lists = [items for items in lists.values() if items]
    return len(non_empty_lists) > 1 and all(map(_is_text_list, non_empty_lists))


def _is_text_list(items: JsonArray) -> bool:
    """Return True if the non-null `items` are strings, mostly distinct and longer than labels."""
    texts = [item for item in items if item is not None]
    return (
        _has_only(str, texts)
        and len(set(texts)) > len(texts) / 2
        and len("".join(texts).encode(errors="replace")) >= _MIN_MEAN_TEXT_BYTES * len(texts)
    )


def _extract_pandas_rows(document: JsonObject) -> JsonArray | None:
    """Return the rows that `DataFrame.to_json` wrote, or None. The index is not included."""
    data = document.get("data")
    names = document.get("columns")
    schema = document.get("schema")
    if isinstance(data, list):
        # orient="split"
        if isinstance(names, list) and _has_only_rows_of_length(data, len(names)):
            return [dict(zip(map(str, names), row, strict=True)) for row in data]
        # orient="table"
        if isinstance(schema, dict) and _has_only(dict, data):
            index_keys = schema.get("primaryKey", ()) if "pandas_version" in schema else ()
            return [
                {key: cell for key, cell in row.items() if key not in index_keys} for row in data
            ]
    return _extract_grid_rows(document)


def _extract_grid_rows(document: JsonObject) -> JsonArray | None:
    """Return the rows of an object of objects, as `orient="index"` or `"columns"` writes them.

    Return None unless more than half of the grid of outer by inner keys is present.
    """
    inner_objects = list(document.values())
    if not inner_objects or not _has_only(dict, inner_objects):
        return None
    inner_keys = dict.fromkeys(chain.from_iterable(inner_objects))
    cell_count = sum(len(inner) for inner in inner_objects)
    if cell_count <= len(inner_keys) * len(inner_objects) / 2:
        return None
    if _is_list_wrapper(document, inner_keys):
        return None
    index_penalty = _compute_orientation_penalty(
        inner_keys, ([inner.get(key) for inner in inner_objects] for key in inner_keys)
    )
    columns_penalty = _compute_orientation_penalty(
        document, (inner.values() for inner in inner_objects)
    )
    if index_penalty < columns_penalty:
        return inner_objects
    return [{name: cells.get(key) for name, cells in document.items()} for key in inner_keys]


def _is_list_wrapper(document: JsonObject, inner_keys: Iterable[str]) -> bool:
    """Return True if the object of objects `document` only wraps lists, and is not a DataFrame.

    A DataFrame may have lists as cells, but then it has numbered rows or other cells too.
    """
    if all(map(str.isdecimal, document)) or all(map(str.isdecimal, inner_keys)):
        return False
    is_list = (isinstance(cell, list) for inner in document.values() for cell in inner.values())
    return all(is_list) if len(document) > 1 else any(is_list)


def _compute_orientation_penalty(
    names: Collection[str], columns: Iterable[Iterable[object]]
) -> _OrientationPenalty:
    """Return a sort key that is higher if `columns`, keyed by `names`, are more likely rows.

    Columns have names where rows have numbers, hold one type each, and are fewer than rows.
    """
    return _OrientationPenalty(
        has_numeric_names=all(map(str.isdecimal, names)),
        has_mixed_types=any(map(_has_strings_and_numbers, columns)),
        column_count=len(names),
    )


def _has_strings_and_numbers(cells: Iterable[object]) -> bool:
    """Return True if `cells` include both a str and an int or float."""
    cell_types = set(map(type, cells))
    return str in cell_types and (int in cell_types or float in cell_types)


def _has_only(item_type: type, items: Iterable[object]) -> bool:
    """Return True if all `items` are instances of `item_type`."""
    return all(isinstance(item, item_type) for item in items)


def _has_only_rows_of_length(rows: JsonArray, length: int) -> bool:
    """Return True if every item of `rows` is a list of `length` items."""
    return all(isinstance(row, list) and len(row) == length for row in rows)


def _format_jq_path(key: str) -> str:
    """Return the jq path that selects `key` of an object."""
    is_identifier = key.isascii() and key.isidentifier()
    return f".{key if is_identifier else json.dumps(key, ensure_ascii=False)}"


def _format_jq_command(program: str) -> str:
    """Return the shell command that runs the jq `program` and writes one value per line."""
    return f"jq -c {quote_argument(program)}"


def _format_extraction_command(path: str, rows: JsonObject | JsonArray) -> str:
    """Return the jq command that writes `rows`, found at `path`, in a supported format."""
    if isinstance(rows, dict):
        return _format_jq_command(path)
    if _has_only(dict, rows):
        return _format_jq_command(f"{path}[]")
    program = f"{path}[] | @csv" if _has_only(list, rows) else f"{path}[]"
    return f"jq -r {quote_argument(program)}"
