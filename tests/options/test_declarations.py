"""The option declarations agree with the parsed values, the commands and the Python signatures."""

import dataclasses
import inspect
import operator
import typing

import pytest

import featsel_cli
from featsel_cli import ScoreFunction, TermSelector
from featsel_cli.api.keywords import KEYWORDS_BY_FUNCTION
from featsel_cli.cli import main
from featsel_cli.options import keywords
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.options.audit import AuditOptions
from featsel_cli.options.declaration import collect_options
from featsel_cli.options.reading import ReadOptions
from featsel_cli.options.selection import SelectionOptions
from featsel_cli.workflows.settings import SETTINGS_OPTIONS, Settings

PARSED_TYPES = [ReadOptions, AnalyzerOptions, SelectionOptions, AuditOptions]
FUNCTION_BY_COMMAND = {
    "score": "rank_features",
    "count": "count_terms",
    "filter": "filter_features",
    "evaluate": "evaluate_features",
    "train": "train_model",
    "predict": "Model.predict",
}


def get_function(name):
    return operator.attrgetter(name)(featsel_cli)


def get_field_names(dataclass_type):
    return {field.name for field in dataclasses.fields(dataclass_type)}


def test_settings_options_match_parsed_fields():
    expected = {"bins", "jobs", "cluster"}.union(*map(get_field_names, PARSED_TYPES))
    assert set(SETTINGS_OPTIONS) == expected


@pytest.mark.parametrize(
    "name", ["encoding", "encoding_errors", "bins", "tokenizer", "ngrams", "method", "strategy"]
)
def test_default_text_parses_to_default_value(name):
    actual = Settings.from_options(**{name: SETTINGS_OPTIONS[name].default_text})
    assert actual.resolve_analyzer_options() == AnalyzerOptions()
    assert dataclasses.replace(actual, explicit_analyzer_options={}) == Settings()


@pytest.mark.parametrize("function_name", KEYWORDS_BY_FUNCTION)
def test_function_signature_unpacks_validated_keywords(function_name):
    actual = inspect.signature(get_function(function_name)).parameters["options"].annotation
    assert actual == typing.Unpack[KEYWORDS_BY_FUNCTION[function_name]]


@pytest.mark.parametrize(("command_name", "function_name"), FUNCTION_BY_COMMAND.items())
def test_function_keywords_match_command_options(command_name, function_name):
    command = main.featsel.get_command(None, command_name)
    command_line_only = {"inputs", "quiet", "model", "lines"}
    if command_name != "filter":
        command_line_only |= {"output", "to"}
    expected = {parameter.name for parameter in command.params} - command_line_only

    parameters = inspect.signature(get_function(function_name)).parameters
    named_parameters = parameters.keys() - {"self", "data", "options"}
    assert named_parameters | KEYWORDS_BY_FUNCTION[function_name].__optional_keys__ == expected


def test_term_selector_parameters_match_text_options():
    declared = collect_options(keywords.SelectionKeywords, keywords.AnalyzerKeywords)
    table_only = {"max_missing", "max_corr"}
    expected = (declared.keys() - table_only) | {"weight", "vocab", "jobs"}
    assert TermSelector().get_params().keys() == expected


def test_term_selector_defaults_match_parsed_defaults():
    parameters = TermSelector().get_params()
    weight_option = collect_options(keywords.FilterOutputKeywords)["weight"]
    assert parameters.pop("weight") == weight_option.default_text
    assert parameters.pop("vocab") is None
    actual = Settings.from_options(**parameters)
    assert actual.selection_options == SelectionOptions()
    assert actual.resolve_analyzer_options() == AnalyzerOptions()


def test_score_function_parameters_match_scoring_options():
    expected = collect_options(keywords.MethodKeywords, keywords.CombineKeywords).keys()
    assert get_field_names(ScoreFunction) == expected


@pytest.mark.parametrize("command_name", main.COMMANDS)
def test_command_options_have_help_and_unique_flags(command_name):
    command = main.featsel.get_command(None, command_name)
    options = [parameter for parameter in command.params if parameter.param_type_name == "option"]
    flags = [flag for option in options for flag in (*option.opts, *option.secondary_opts)]
    assert len(flags) == len(set(flags))
    for option in options:
        assert option.help[0].isupper()
        assert "{choices}" not in option.help and ": ." not in option.help
        assert option.is_flag or option.metavar
