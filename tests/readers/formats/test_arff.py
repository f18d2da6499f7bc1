"""The ARFF parsers and reader. Regular rows are checked against liac-arff."""

import random
from itertools import pairwise

import arff
import pytest

from featsel_cli.readers.blocks import LineBlock
from featsel_cli.readers.formats import arff_block_parser, arff_line_parser

UNQUOTED_VALUES = ["a", "1.5", "-2e3", "?", "", "??", "é", "篮球", "a%", "|~", "\x03"]
NON_EMPTY_UNQUOTED_VALUES = [value for value in UNQUOTED_VALUES if value]
QUOTED_FRAGMENTS = [
    *"a?,%{} \t\r\xa0篮",
    "\\\\",
    "\\\\\\\\",
    *(f"\\{character}" for character in "'\"%tnrbf"),
]
PADDINGS = ["", "", "", " ", "  ", "\t", "\v"]
IGNORED_LINES = ["", " \t", "% it's, a \"comment\\", " %"]
CORRUPTIONS = [
    *"'\"\\,{}% \n\r\v\x1c\x85\xa0\u2028\u3000",
    "\\0",
    "\\101",
    "\\u00e9",
    "\\x",
    "''",
    "{0 a}",
]
ROW_LAYOUTS = [(2, False), (3, False), (5, False), (2, True), (120, True)]
CORPUS_HEADER = "@relation r\n@attribute text string\n@attribute topic {a,'b c'}\n@data\n"


def generate_regular_block(rng, attribute_count, is_sparse):
    """Return random rows that the block parser must accept, and one blank or comment line."""
    quote, other_quote = rng.sample("'\"", 2)
    paddings = rng.choice([[""], PADDINGS])

    def generate_value(unquoted_values):
        content = "".join(rng.choices([*QUOTED_FRAGMENTS, other_quote], k=rng.randrange(4)))
        return rng.choice([quote + content + quote, rng.choice(unquoted_values)])

    def generate_dense_row():
        return ",".join(
            rng.choice(paddings) + generate_value(UNQUOTED_VALUES) + rng.choice(paddings)
            for _ in range(attribute_count)
        )

    def generate_sparse_row(min_entries):
        entry_count = rng.randint(min_entries, min(attribute_count, 4))
        indices = sorted(rng.sample(range(attribute_count), entry_count))
        entries = (f"{index} {generate_value(NON_EMPTY_UNQUOTED_VALUES)}" for index in indices)
        return "{" + rng.choice([",", ", "]).join(entries) + "}"

    row_count = rng.randint(1, 4)
    if is_sparse:
        lines = [generate_sparse_row(1 if index == 0 else 0) for index in range(row_count)]
    else:
        lines = [generate_dense_row() for _ in range(row_count)]
    lines.insert(rng.randint(0, len(lines)), rng.choice(IGNORED_LINES))
    newline = rng.choice(["\n", "\r\n"])
    return newline.join(lines) + rng.choice(["", newline])


def parse_with_liac(text, attribute_count, is_sparse):
    """Return `{line_number: {attribute_index: cell}}`, as the next two functions do."""
    attributes = [f"@attribute a{index} string" for index in range(attribute_count)]
    header = ["@relation r", *attributes, "@data"]
    return_type = arff.LOD if is_sparse else arff.DENSE
    rows = {}
    for line_number, line in enumerate(text.split("\n"), 1):
        for row in arff.load([*header, line], return_type=return_type)["data"]:
            entries = row.items() if is_sparse else enumerate(row)
            rows[line_number] = {index: cell or "" for index, cell in entries}
    return rows


def parse_with_line_parser(text, attribute_count):
    token_lists = [arff_line_parser.tokenize_line(line) for line in text.split("\n")]
    return {
        line_number: arff_line_parser.parse_row(tokens, attribute_count)
        for line_number, tokens in enumerate(token_lists, 1)
        if tokens
    }


def parse_with_block_parser(text, attribute_count, is_sparse):
    block = LineBlock(text.encode(), 1)
    if is_sparse:
        entries = arff_block_parser.parse_sparse_block(block, attribute_count)
        line_numbers = entries.line_numbers
        pairs = list(
            zip(entries.attribute_indices.tolist(), entries.cells.to_pylist(), strict=True)
        )
        rows = [dict(pairs[start:end]) for start, end in pairwise(entries.row_offsets)]
    else:
        line_numbers, columns = arff_block_parser.parse_dense_block(block, attribute_count)
        cell_lists = [column.to_pylist() for column in columns.values()]
        rows = [dict(enumerate(cells)) for cells in zip(*cell_lists, strict=True)]
    return dict(zip(line_numbers.tolist(), rows, strict=True))


@pytest.mark.parametrize(("attribute_count", "is_sparse"), ROW_LAYOUTS)
def test_parsers_regular_block_match_liac_arff(attribute_count, is_sparse):
    rng = random.Random(attribute_count)
    for _ in range(200):
        text = generate_regular_block(rng, attribute_count, is_sparse)
        expected = parse_with_liac(text, attribute_count, is_sparse)
        assert parse_with_block_parser(text, attribute_count, is_sparse) == expected, text
        assert parse_with_line_parser(text, attribute_count) == expected, text


@pytest.mark.parametrize(("attribute_count", "is_sparse"), [(1, False), *ROW_LAYOUTS])
def test_block_parser_corrupt_block_matches_line_parser_or_raises(attribute_count, is_sparse):
    rng = random.Random(attribute_count)
    irregular_count = 0
    for _ in range(600):
        text = generate_regular_block(rng, attribute_count, is_sparse)
        for _ in range(rng.randint(1, 2)):
            offset = rng.randrange(len(text) + 1)
            text = text[:offset] + rng.choice(CORRUPTIONS) + text[offset + rng.randrange(2) :]
        try:
            actual = parse_with_block_parser(text, attribute_count, is_sparse)
        except arff_block_parser.IrregularBlockError:
            irregular_count += 1
        else:
            assert actual == parse_with_line_parser(text, attribute_count), text
    assert 100 < irregular_count < 550


def test_arff_irregular_rows_match_regular_rows(featsel, write_file, diagnose):
    regular = write_file("regular.arff", CORPUS_HEADER + "'it\\'s\\nA',a\n'?','b c'\nx,?\n")
    irregular = write_file(
        "irregular.arff", CORPUS_HEADER + '"it\'s\\012\\u0041",a\n\'?\',"b c"\nx,?\n'
    )
    expected = featsel("score", regular, "--tokenizer", "whitespace")
    assert set(expected.names) == {"it's", "a", "?"}
    assert diagnose(regular, "--tokenizer", "whitespace").unlabeled_row_count == 1
    assert featsel("score", irregular, "--tokenizer", "whitespace").stdout == expected.stdout


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("'x',c", ["'c'", "'topic'"]),
        ("x y,a", ["2 values", "got 3"]),
        ("x,,a", ["2 values", "got 3"]),
        ("'x,a", ["quote", "closed"]),
        ("x,a,{2}", ["weight"]),
        ("{0 x,1 a},{0.5}", ["weight"]),
        ("{0 x,0 y,1 a}", ["index", "twice"]),
        ("{1 x,2 a}", ["index 2", "numbered from 0"]),
        ("{0 x,a}", ["pairs"]),
    ],
)
def test_arff_bad_row_after_ignored_lines_reports_line(featsel, write_file, row, expected):
    path = write_file("in.arff", CORPUS_HEADER + f"'x\\ny',a\n\n% it's\n{row}\nz,a\n")
    featsel("score", path).assert_error("in.arff, line 8", *expected)


def test_arff_unicode_escapes_are_decoded(featsel, write_file):
    """Weka writes these escapes, although it does not read them."""
    path = write_file("in.arff", CORPUS_HEADER + "'\\ud83d\\uDE00\\u001Ex',a\ny,'b c'\n")
    assert set(featsel("score", path, "--tokenizer", "whitespace").names) == {"😀", "x", "y"}


@pytest.mark.parametrize("first_row", [1, 0], ids=["dense first", "sparse first"])
def test_arff_mixed_dense_and_sparse_rows_match_dense_rows(featsel, write_file, first_row):
    header = "@relation r\n@attribute x real\n@attribute z {p,q}\n@attribute c {a,b}\n@data\n"

    def score_rows(rows):
        path = write_file("in.arff", header + "\n".join(rows[first_row:]))
        return featsel("score", path, "--bins", "2")

    actual = score_rows(["{}", "1,q,a", "{2 b,0 5}", "{0 7, 1 q, 2 b}"])
    expected = score_rows(["0,p,a", "1,q,a", "5,p,b", "7,q,b"])
    assert set(actual.names) == {"x", "z"}
    assert actual.stdout == expected.stdout


def test_arff_date_attribute_keeps_its_type(featsel, write_file):
    def write_arff(x_type):
        return write_file(
            f"{x_type}.arff",
            f"@relation r\n@attribute date date 'MM dd'\n@attribute x {x_type}\n"
            "@attribute c {a,b}\n@data\n'01 02',1,a\n'01 03',2,b\n",
        )

    table = write_arff("real")
    corpus = write_arff("string")
    assert set(featsel("score", table).names) == {"date", "x"}
    assert set(featsel("score", corpus).names) == {"1", "2"}
    assert "'date' date 'MM dd'" in featsel("filter", table, "--top", "2").stdout


def test_arff_term_named_class_is_feature(featsel, write_file):
    corpus = write_file("in.tsv", "label\ttext\n" + "a\tclass today\nb\tnothing today\n" * 3)
    assert featsel("filter", corpus, "--top", "3", "-o", "bag.arff").exit_status == 0
    assert set(featsel("score", "bag.arff").names) == {"class", "nothing", "today"}


@pytest.mark.parametrize("rows", ["1,0,a\n0,1,b\n", "{0 1}\n{1 1,2 b}\n"], ids=["dense", "sparse"])
def test_arff_numeric_attribute_with_label_name_is_ambiguous(featsel, write_file, rows):
    header = "@relation r\n@attribute topic real\n@attribute x real\n@attribute c {a,b}\n@data\n"
    result = featsel("score", write_file("in.arff", header + rows))
    result.assert_error("--label")
    assert "topic, c" in result.stderr.replace("'", "")


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("@attribute sepal length real\n@data", "in quotes"),
        ("@attribute x relational\n@data", "numeric, string, date"),
        ("@attribute x {a,b\n@data", "invalid ARFF attribute"),
        ("@attribute c string\n@data", "duplicate attribute name 'c'"),
        ("1,2", "expected @attribute or @data"),
        ("@attribute x real", "without @data"),
    ],
)
def test_arff_invalid_header_reports_line(featsel, write_file, lines, expected):
    path = write_file("in.arff", f"@relation r\n@attribute c {{a,b}}\n{lines}\n")
    featsel("score", path).assert_error("in.arff, line 3", expected)


def test_arff_non_ascii_space_does_not_end_unquoted_value(featsel, write_file):
    path = write_file("in.arff", CORPUS_HEADER + "x\xa0y,a\n篮\u3000球\u3000,'b c'\n")
    assert set(featsel("score", path).names) == {"x", "y", "篮", "球"}


def test_arff_text_in_sparse_numeric_attribute_reports_value(featsel, write_file):
    header = "@relation r\n@attribute x real\n@attribute w real\n@attribute c {a,b}\n@data\n"
    path = write_file("in.arff", header + "{0 1}\n{}\n{0 2,1 abc,2 b}\n")
    featsel("score", path).assert_error("line 8", "'abc'", "numeric attribute 'w'")
