import numpy as np
import pytest

from facecone.evaluation.closed_set import compare_classifiers, select_classifiers
from facecone.evaluation.paper_protocols import PAPER_PROTOCOLS


def test_youtube_celebrities_folds_draw_three_training_and_six_other_test_sets():
    protocol = PAPER_PROTOCOLS["youtube-celebrities"]
    splits = [protocol.split_sets(40, 0, fold) for fold in range(protocol.fold_count)]
    assert [(len(train), len({*test} - {*train})) for train, test in splits] == [(3, 6)] * 10
    assert len({tuple(train) for train, _ in splits}) == 10


def test_cox_folds_test_each_set_once():
    splits = [PAPER_PROTOCOLS["cox"].split_sets(3, 0, fold) for fold in range(3)]
    assert splits == [([0, 1], [2]), ([2, 0], [1]), ([1, 2], [0])]


@pytest.mark.parametrize("name", PAPER_PROTOCOLS)
def test_select_classifiers_applies_protocol_parameters(name):
    protocol = PAPER_PROTOCOLS[name]
    classifiers = select_classifiers(protocol, [])
    for method, parameters in protocol.methods.items():
        assert parameters.items() <= classifiers[method].get_params().items()


def test_compare_classifiers_counts_empty_and_misclassified_sets_as_errors():
    first, second = np.eye(2)[:, None]
    people = {"a": [first, first, np.empty(0)], "b": [second, second, first]}
    protocol = PAPER_PROTOCOLS["honda"]
    table = compare_classifiers(select_classifiers(protocol, ["msm"]), people, protocol)
    assert (table.train_sets, table.test_sets, table.results[0].accuracy) == (2, 4, 0.5)
