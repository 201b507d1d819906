import pytest

from searchlib.evaluation.questions import ndcg, recall


def test_recall_is_the_share_of_the_relevant_within_the_depth():
    assert recall([7, 1, 8, 2], {1, 2, 3, 4}, 3) == 0.25
    assert recall([], {1}, 10) == 0


def test_ndcg_is_one_for_the_best_possible_list_and_discounts_by_rank():
    assert ndcg([1, 2], {1, 2, 3}, 2) == 1
    assert ndcg([7, 8, 1], {1}, 10) == 0.5
    assert ndcg([7, 1, 2], {1, 2}, 10) == pytest.approx(0.6934, abs=1e-4)
    assert ndcg([7, 8, 1], {1}, 2) == 0
