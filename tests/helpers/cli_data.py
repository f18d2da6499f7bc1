"""A small corpus for the tests of the command line, and the columns of its ranking."""

from helpers.serialization import format_tsv

DOCUMENTS = [("spam", "win a free prize"), ("ham", "see you at the café"), ("ham", "a 篮球")] * 4
CORPUS_TSV = format_tsv(DOCUMENTS, header=("Category", "text"))
RANKING_COLUMNS = ["term", "score", "p_value", "class", "df", "class_df", "analysis", "training"]
RANKING_HEADER = "\t".join(RANKING_COLUMNS) + "\n"
