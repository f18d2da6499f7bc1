"""A scikit-learn transformer that selects terms."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import sparse

from featsel_cli.api import samples
from featsel_cli.api.data import create_pair_job
from featsel_cli.api.messages import translate_errors
from featsel_cli.api.rankings import (
    add_training_columns,
    ranking_to_frame,
    restore_term_ranking,
    save_ranking,
)
from featsel_cli.core import arrow
from featsel_cli.core.arrays import AnyArray, FloatArray
from featsel_cli.core.parallel import parallel_map
from featsel_cli.core.sparse import CsrMatrix
from featsel_cli.errors import DataError, UsageError, require_extra
from featsel_cli.features.text import in_memory
from featsel_cli.features.text.encoder import TextEncoder
from featsel_cli.options.analysis import DEFAULT_TERM_WEIGHTING, TERM_WEIGHTINGS, AnalyzerOptions
from featsel_cli.options.choices import validate_choice
from featsel_cli.options.keywords import FilePath, FilterOutputKeywords
from featsel_cli.options.parsing import parse_path
from featsel_cli.options.selection import SelectionOptions
from featsel_cli.readers.formats.in_memory import iter_text_blocks
from featsel_cli.readers.inputs import InputPath
from featsel_cli.selection.ranking import Ranking
from featsel_cli.selection.selector import FeatureSelector
from featsel_cli.storage.ranking_file import read_ranking
from featsel_cli.text.weighting import apply_weighting
from featsel_cli.workflows.job import Job
from featsel_cli.workflows.score import compute_ranking
from featsel_cli.workflows.settings import Settings, extract_options
from featsel_cli.writers.formats import RANKING_FORMATS

with require_extra("learn"):
    from sklearn.base import BaseEstimator, TransformerMixin
    from sklearn.utils.validation import check_is_fitted

if TYPE_CHECKING:
    import pandas as pd
    from sklearn.utils import Tags

_MAX_CHARACTERS_PER_ENCODER = 1 << 25
"""An encoder caches every token that it sees, so it is replaced after this much text."""


# The output is sparse, so scikit-learn must not try to make a DataFrame of it.
class TermSelector(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[misc, call-arg]
    """Transform texts to a sparse matrix of selected terms, like CountVectorizer + SelectKBest.

    The parameters are the options of `featsel score`; `weight` and `vocab` are those of `filter`.
    `X` holds texts or lists of tokens, and `tokenizer` may be a function from a text to tokens.
    `y` holds a label for each text, or a list of labels, or is a 0/1 matrix of texts by classes.
    Once fitted, `ranking_` is the ranking as a DataFrame and `vocabulary_` maps terms to columns.
    """

    _encoder: TextEncoder | None = None
    _encoded_character_count = 0

    def __init__(
        self,
        method: str = "ig",
        top: int | str | None = None,
        *,
        strategy: str = "rank",
        combine: str | None = None,
        min_df: int | str | None = None,
        max_df: int | str | None = None,
        stopwords: FilePath | Collection[str] | None = None,
        min_score: float | None = None,
        max_p: float | None = None,
        fdr: float | None = None,
        fwer: float | None = None,
        tokenizer: str | Callable[[str], Iterable[str]] = "words",
        pattern: str | None = None,
        ngrams: int | str | tuple[int, int] = 1,
        keep_case: bool = False,
        stem: str | None = None,
        clean: str | Collection[str] | None = None,
        dictionary: FilePath | Collection[str] | None = None,
        weight: str = "count",
        vocab: FilePath | None = None,
        jobs: int | None = None,
    ) -> None:
        """Store the parameters, which are the options of `featsel score`; `fit` validates them.

        `weight` and `vocab` are the options of `featsel filter`.
        """
        self.method = method
        self.top = top
        self.strategy = strategy
        self.combine = combine
        self.min_df = min_df
        self.max_df = max_df
        self.stopwords = stopwords
        self.min_score = min_score
        self.max_p = max_p
        self.fdr = fdr
        self.fwer = fwer
        self.tokenizer = tokenizer
        self.pattern = pattern
        self.ngrams = ngrams
        self.keep_case = keep_case
        self.stem = stem
        self.clean = clean
        self.dictionary = dictionary
        self.weight = weight
        self.vocab = vocab
        self.jobs = jobs

    @classmethod
    def from_ranking(cls, path: FilePath, **parameters: Any) -> Self:
        """Return a fitted selector of the terms in a file written by `featsel score` or `save`.

        `path` becomes its `vocab`, so fitting it again, as a pipeline does, keeps those terms.
        """
        return cls(vocab=parse_path("vocab", path), **parameters).fit([])

    @translate_errors
    def save(self, path: FilePath) -> None:
        """Write the ranking as `featsel score -o` would, for `from_ranking` or `--vocab`."""
        check_is_fitted(self)
        save_ranking(restore_term_ranking(self.ranking_), path, RANKING_FORMATS)

    @translate_errors
    def fit(self, X: Iterable[object], y: object = None, sample_weight: object = None) -> Self:
        """Select terms from the texts `X` and labels `y`, or load them from `vocab`; return self.

        Each text counts `sample_weight` times, a whole number. Selection takes one streaming pass,
        or two for the strategies that need them.
        """
        documents, is_tokenized = samples.parse_documents(X)
        settings = self._create_settings(is_tokenized)
        if self.vocab is None:
            job = self._create_job(documents, is_tokenized, y, settings, sample_weight)
            ranking, _ = compute_ranking(job)
            self._store_ranking(ranking, settings)
        else:
            self._load_vocab(settings)
        return self

    @translate_errors
    def fit_transform(
        self, X: Iterable[object], y: object = None, sample_weight: object = None
    ) -> sparse.csr_matrix:
        """Return the same matrix as `fit` and `transform`; tokenize unweighted texts only once."""
        document_iterator, is_tokenized = samples.parse_documents(X)
        documents = list(document_iterator)
        settings = self._create_settings(is_tokenized)
        if self.vocab is not None or sample_weight is not None or not documents:
            return self.fit(documents, y, sample_weight).transform(documents)
        if isinstance(y, Iterator):
            y = list(y)
        dataset = self._create_job(documents, is_tokenized, y, settings).open_dataset()
        corpus = in_memory.materialize_corpus(
            dataset.map_batches, settings.resolve_analyzer_options(), dataset.schema
        )
        if dataset.scan_statistics.unlabeled_count:
            # `corpus` omits unlabeled texts, but the result needs a row for each.
            return self.fit(documents, y).transform(documents)
        subset = corpus.count_subset(None, settings.method.needs_moments, settings.jobs)
        selector = FeatureSelector(subset.statistics, settings.selection_options)
        selector.prune_to_top_k()
        ranking = selector.build_ranking()
        self._store_ranking(ranking, settings)
        term_ids = subset.term_ids[ranking.feature_indices[ranking.first_row_indices]]
        return self._weight_counts(CsrMatrix.from_scipy(corpus.document_term_matrix[:, term_ids]))

    @translate_errors
    def transform(self, X: Iterable[object]) -> sparse.csr_matrix:
        """Return a CSR matrix of the selected terms in `X`, with the values that `weight` sets.

        Row i is text i, and column j is the term `get_feature_names_out()[j]`.
        """
        check_is_fitted(self, "vocabulary_")
        encoder = self._ensure_encoder()

        def encode_texts(texts: list[str]) -> sparse.csr_matrix:
            """Return the weighted term matrix of `texts`, and add to `_encoded_character_count`."""
            self._encoded_character_count += sum(map(len, texts))
            return self._weight_counts(encoder.transform_texts([arrow.from_strings(texts)]))

        documents, is_tokenized = samples.parse_documents(X)
        blocks = iter_text_blocks(self._to_texts(documents, is_tokenized, self._analyzer_options))
        first_blocks = list(islice(blocks, 2))
        if len(first_blocks) == 1:
            return encode_texts(first_blocks[0])
        matrices = parallel_map(encode_texts, chain(first_blocks, blocks), self._jobs)
        return sparse.vstack(list(matrices), "csr")

    def get_feature_names_out(self, input_features: object = None) -> AnyArray:
        """Return the selected terms in column order. `input_features` is ignored."""
        check_is_fitted(self)
        return np.array(list(self.vocabulary_), object)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Ignore a pipeline's request for DataFrames: the output is always sparse."""
        return self

    def __getstate__(self) -> dict[str, object]:
        """Return the state to pickle, without the cached encoder."""
        return {**super().__getstate__(), "_encoder": None}

    def __sklearn_tags__(self) -> "Tags":
        """Return tags that declare 1-D string input, and `y` as required unless `vocab` is set."""
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.target_tags.required = self.vocab is None
        return tags

    @property
    def _weighting(self) -> str:
        """The `weight` parameter in lower case, or the default term weighting if it is unset."""
        return (self.weight or DEFAULT_TERM_WEIGHTING).lower()

    def _create_settings(self, is_tokenized: bool) -> Settings:
        """Return the estimator's parameters as Settings. Raise UsageError if one is invalid.

        If `is_tokenized` or `tokenizer` is callable, the user's own tokens are not split again,
        unless a built-in tokenizer is also requested.
        """
        _, options = extract_options(self.get_params(deep=False), FilterOutputKeywords)
        validate_choice("--weight", self._weighting, TERM_WEIGHTINGS)
        del options["vocab"]
        if callable(self.tokenizer):
            if self.pattern is not None:
                raise UsageError("`pattern` and `tokenizer` are mutually exclusive; pass only one")
            is_tokenized = True
            del options["tokenizer"]
        settings = Settings.from_options(**options, spellings="exact")
        # A parameter at its default is not explicit, so it cannot conflict with a ranking.
        defaults = AnalyzerOptions()
        explicit_options = {
            name: value
            for name, value in settings.explicit_analyzer_options.items()
            if value != getattr(defaults, name)
        }
        has_explicit_tokenizer = "tokenizer" in explicit_options or "pattern" in explicit_options
        if is_tokenized and self.vocab is None and not has_explicit_tokenizer:
            explicit_options["pattern"] = samples.TAB_SEPARATED_PATTERN
        return replace(settings, explicit_analyzer_options=explicit_options)

    def _to_texts(
        self, documents: Iterable[Any], is_tokenized: bool, analyzer_options: AnalyzerOptions
    ) -> Iterable[str]:
        """Return `documents` as strings, joining tokens with tabs.

        Tokens come from a callable `tokenizer`, or from the documents if `is_tokenized`.
        """
        if callable(self.tokenizer):
            keep_case = analyzer_options.keep_case
            documents = samples.apply_tokenizer(documents, self.tokenizer, keep_case)
        elif not is_tokenized and analyzer_options.pattern != samples.TAB_SEPARATED_PATTERN:
            return documents
        return map(samples.join_tokens, documents)

    def _create_job(
        self,
        documents: Iterable[object],
        is_tokenized: bool,
        y: object,
        settings: Settings,
        sample_weight: object = None,
    ) -> Job:
        """Return a Job that reads `documents` with labels `y`; raise UsageError if `y` is None."""
        if y is None:
            raise UsageError("TermSelector requires y to be passed, but the target y is None")
        texts = self._to_texts(documents, is_tokenized, settings.resolve_analyzer_options())
        labels = samples.parse_targets(y)
        weights = (
            None if sample_weight is None else samples.parse_weights(sample_weight, len(labels))
        )
        return create_pair_job(samples.zip_labels(labels, texts), settings, weights)

    def _store_ranking(self, ranking: Ranking, settings: Settings) -> None:
        """Set the fitted attributes from a `ranking` that was just computed."""
        frame = ranking_to_frame(ranking)
        idf = ranking.compute_idf()
        self._set_fitted_attributes(frame, idf, settings.resolve_analyzer_options(), settings.jobs)

    def _load_vocab(self, settings: Settings) -> None:
        """Set the fitted attributes from the ranking or term list in the file `vocab`.

        Raise UsageError if `settings` has selection options, and DataError for a table's ranking.
        """
        import pandas as pd

        if settings.selection_options != SelectionOptions():
            raise UsageError(
                "scoring and selection parameters do not apply with `vocab`, which already "
                "selects the terms; leave them at their defaults"
            )
        ranking = read_ranking(InputPath(parse_path("vocab", self.vocab)))
        if ranking.is_table:
            raise DataError(
                f"{ranking.source_name} ranks the columns of a table, but TermSelector selects "
                "terms; use filter_features, or ColumnSelector if the ranking has no terms"
            )
        if ranking.analyzer_options is None and callable(self.tokenizer):
            explicit_options = dict(settings.explicit_analyzer_options)
            explicit_options["pattern"] = samples.TAB_SEPARATED_PATTERN
            settings = replace(settings, explicit_analyzer_options=explicit_options)
        analyzer_options = settings.resolve_analyzer_options(
            ranking.analyzer_options, ranking.source_name
        )
        if ranking.analyzer_options is None:
            ranking.validate_terms(analyzer_options)
        has_df = bool(ranking.training_metadata and ranking.df)
        idf = ranking.compute_idf() if has_df or self._weighting == "tfidf" else None
        frame = pd.DataFrame({"term": ranking.unique_names})
        if has_df:
            frame["df"] = pd.to_numeric(pd.Series(ranking.df))
        frame["analysis"] = str(analyzer_options)
        frame = add_training_columns(frame, ranking.training_metadata)
        self._set_fitted_attributes(frame, idf, analyzer_options, settings.jobs)

    def _set_fitted_attributes(
        self,
        ranking_frame: "pd.DataFrame",
        idf: FloatArray | None,
        analyzer_options: AnalyzerOptions,
        jobs: int | None,
    ) -> None:
        """Set `ranking_`, `idf_`, `analysis_` and `vocabulary_`, and discard the cached encoder."""
        unique_terms = dict.fromkeys(ranking_frame["term"].tolist())
        self.ranking_ = ranking_frame
        self.idf_ = idf
        self.analysis_ = str(analyzer_options)
        self.vocabulary_ = {term: column_index for column_index, term in enumerate(unique_terms)}
        self._analyzer_options = analyzer_options
        self._jobs = jobs
        self._encoder = None

    def _ensure_encoder(self) -> TextEncoder:
        """Return the cached encoder of term counts, creating one if it is absent or too large."""
        encoder = self._encoder
        if encoder is None or self._encoded_character_count > _MAX_CHARACTERS_PER_ENCODER:
            encoder = TextEncoder(self._analyzer_options, list(self.vocabulary_))
            self._encoder = encoder
            self._encoded_character_count = 0
        return encoder

    def _weight_counts(self, counts: CsrMatrix) -> sparse.csr_matrix:
        """Return the term `counts` as a SciPy matrix, weighted by the current `weight` parameter.

        `set_params` may change `weight` after `fit`.
        """
        matrix = apply_weighting(counts, self._weighting, self.idf_)
        return sparse.csr_matrix(matrix.to_scipy(len(self.vocabulary_)))
