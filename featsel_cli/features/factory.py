"""Chooses the feature source for an input."""

from featsel_cli.core.schema import Layout
from featsel_cli.features.protocols import FeatureSource
from featsel_cli.features.text.source import TextSource
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.options.selection import BinsOption


def create_feature_source(
    layout: Layout, analyzer_options: AnalyzerOptions, bins: BinsOption = None
) -> FeatureSource:
    """Return the source for `layout.schema`. Text uses `analyzer_options`, and columns `bins`."""
    text = TextSource(layout.schema, analyzer_options)
    if not layout.schema.is_table:
        return text
    from featsel_cli.features.tabular.source import TabularSource

    tabular = TabularSource(layout, bins)
    if not layout.schema.is_mixed:
        return tabular
    from featsel_cli.features.union.source import UnionSource

    return UnionSource(text, tabular)
