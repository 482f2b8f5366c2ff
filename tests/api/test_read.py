"""``synkit.read``, and the keywords that every reading function shares."""

import inspect

import pandas as pd
import pytest

import synkit
from synkit.cli.commands.analyze import command
from synkit.io.options import ReadingOptions


def test_experiment_gives_the_same_results_as_its_file(examples):
    file = examples / "umscc22b.csv"
    experiment = synkit.read(file, direction="decreasing")
    options = {"resamples": 99, "jobs": 1}
    expected = synkit.analyze(file, direction="decreasing", **options)
    pd.testing.assert_frame_equal(synkit.analyze(experiment, **options).summary, expected.summary)
    pd.testing.assert_frame_equal(*map(synkit.compare_marginals, (experiment, file)))
    assert "1 block" in str(experiment)


def test_analyze_rejects_reading_options_for_an_experiment(examples):
    experiment = synkit.read(examples / "umscc22b.csv")
    with pytest.raises(synkit.InputError, match=r"read already, so `plate` .* synkit\.read"):
        synkit.analyze(experiment, plate="none", doses=None)
    with pytest.raises(TypeError, match="plates"):
        synkit.analyze(experiment, plates="none")


@pytest.mark.parametrize("keyword", ReadingOptions.__annotations__)
def test_reading_keyword_is_in_signatures_docstrings_and_cli(keyword):
    for function in (synkit.read, synkit.analyze, synkit.compare_marginals):
        assert keyword in inspect.signature(function).parameters
        assert function.__doc__.count(f":param {keyword}:") == 1
    assert keyword in {option.name for option in command.params}
