"""The inferred Layout is an immutable value."""

import dataclasses
import pickle

import pytest

from featsel_cli.readers.inputs import InputPath
from featsel_cli.workflows.job import Job
from featsel_cli.workflows.settings import Settings


@pytest.fixture
def layout(sample_directory):
    return Job([InputPath(str(sample_directory / "news.tsv"))], Settings()).open_dataset().layout


def test_layout_after_pickling_is_equal(layout):
    assert pickle.loads(pickle.dumps(layout)) == layout


def test_layout_dialect_is_frozen(layout):
    with pytest.raises(dataclasses.FrozenInstanceError):
        layout.dialect.delimiter = ","
