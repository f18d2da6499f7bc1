"""Reference term counts and term scores."""

import math
from collections import Counter

from reference.formulas import (
    FORMULAS,
    ONE_VS_REST_METHODS,
    combine_class_scores,
    compute_anova_f,
    compute_chi2,
)
from reference.tokenizer import extract_terms


class ReferenceCorpus:
    """The term counts of `documents`, which are pairs of a label (or a list of them) and a text.

    Methods that take `positive_class` compare that class with the rest, or all classes if None.
    """

    def __init__(self, documents, **analyzer_options):
        self.label_sets = [
            {label} if isinstance(label, str) else set(label) for label, _ in documents
        ]
        self.term_counts = [
            Counter(extract_terms(text, **analyzer_options)) for _, text in documents
        ]
        self.classes = sorted(set().union(*self.label_sets))
        self.df = Counter(term for counts in self.term_counts for term in counts)
        self.tf = Counter(term for counts in self.term_counts for term in counts.elements())

    def group_documents(self, positive_class=None):
        """Return, for each class, the term counts of its documents."""
        documents = list(zip(self.label_sets, self.term_counts, strict=True))
        if positive_class is None:
            return [
                [counts for labels, counts in documents if class_name in labels]
                for class_name in self.classes
            ]
        return [
            [counts for labels, counts in documents if positive_class in labels],
            [counts for labels, counts in documents if positive_class not in labels],
        ]

    def build_contingency_table(self, term, positive_class=None):
        """Return the counts of documents with and without `term`, of shape (2, n_classes)."""
        groups = self.group_documents(positive_class)
        return [
            [sum(term in counts for counts in group) for group in groups],
            [sum(term not in counts for counts in group) for group in groups],
        ]

    def count_occurrences(self, term, positive_class=None):
        """Return, for each class, the count of `term` in each of its documents."""
        groups = self.group_documents(positive_class)
        return [[counts[term] for counts in group] for group in groups]

    def build_token_table(self, term, positive_class=None):
        """Return the token counts of `term` and of all other terms, of shape (2, n_classes)."""
        groups = self.group_documents(positive_class)
        return [
            [sum(counts[term] for counts in group) for group in groups],
            [sum(counts.total() - counts[term] for counts in group) for group in groups],
        ]

    def compute_statistic(self, term, method, positive_class=None):
        """Return the statistic of `method` for `term`, without combining classes."""
        if method == "f":
            return compute_anova_f(self.count_occurrences(term, positive_class))
        if method in ("log-odds", "keyness"):
            return FORMULAS[method](self.build_token_table(term, positive_class))
        return FORMULAS[method](self.build_contingency_table(term, positive_class))

    def compute_score(self, term, method="ig", combine=None):
        """Return the score of `term`. `combine` has the same default as --combine."""
        if method == "frequency":
            return self.df[term]
        if method == "tf":
            return self.tf[term]
        if combine is None:
            is_multilabel = any(len(labels) > 1 for labels in self.label_sets)
            combine = "max" if is_multilabel or method in ONE_VS_REST_METHODS else "joint"
        if combine == "joint":
            return self.compute_statistic(term, method)
        scores = [self.compute_statistic(term, method, class_name) for class_name in self.classes]
        class_sizes = [len(group) for group in self.group_documents()]
        return combine_class_scores(scores, class_sizes, combine, method)

    def compute_scores(self, method="ig", combine=None):
        """Return the score of every term, as a dict."""
        return {term: self.compute_score(term, method, combine) for term in self.df}

    def find_top_classes(self, term):
        """Return (class, class_df) for the classes tied for the most overrepresented `term`."""
        candidates = {}
        for class_name in self.classes:
            table = self.build_contingency_table(term, class_name)
            if table[0][0] * table[1][1] > table[0][1] * table[1][0]:
                candidates[class_name, table[0][0]] = compute_chi2(table)
        return [
            candidate
            for candidate, chi2 in candidates.items()
            if math.isclose(chi2, max(candidates.values()))
        ]
