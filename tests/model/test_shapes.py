"""Lists, sums and records, worked by hand."""

import math

import pytest
from models import random_list, random_sum

import id3gen
from id3gen.model.column import Interval
from id3gen.model.conditions import Condition
from id3gen.model.model import Model, Result
from id3gen.model.numbers import Number
from id3gen.model.objectives import Amounts, Classes
from id3gen.model.parts import Branch, DecisionTree, Node, RuleList
from id3gen.model.sums import Sum

AGE = Number("age")


def step(low, high, score=0):
    branches = Branch(Interval(high=40), 1), Branch(Interval(low=40), 2)
    nodes = Node(column=AGE, branches=branches, otherwise=1), Node(low), Node(high)
    return DecisionTree(nodes, score)


def summed(objective, total, *parts):
    return Model((Result("y", objective),), (AGE,), parts, "imported", total).tidied()


def test_the_first_rule_that_fits_gives_its_record():
    outside = Condition(AGE, Interval(high=17), also=(Interval(low=65),))
    young = Condition(AGE, Interval(high=30), takes_missing=True)
    leaves = Node(("free", 0.0)), Node(("half", None)), Node()
    results = Result("fare", Classes(("free", "half"))), Result("price", Amounts())
    part = RuleList(((outside,), (young,)), leaves)
    model = Model(results, (AGE,), (part,), "table").tidied()
    for age in (5, 70):
        assert model.predict_one({"age": age}) == {"fare": "free", "price": 0}
    for age in (20, None):
        assert model.predict_one({"age": age}) == {"fare": "half", "price": None}
    assert model.for_result(0).predict_one({"age": 20}) == "half"
    with pytest.raises(id3gen.NoAnswer):
        model.predict_one({"age": 50})


def test_a_sum_adds_divides_and_links():
    parts = step(1.0, 2.0), step(0.5, 4.0)
    mean = summed(Amounts(), Sum(base=(2.0,), divisor=2), *parts)
    assert [mean.predict_one({"age": age}) for age in (30, 50)] == [1.75, 4]
    rate = summed(Amounts(), Sum("exponential"), *parts)
    assert rate.predict_one({"age": 50}) == math.exp(6)
    assert mean.n_leaves == 4


def test_the_logistic_link_also_gives_a_rate_or_each_class_against_the_rest():
    rate = summed(Amounts(), Sum("logistic"), step(math.log(3), -900.0))
    assert [rate.predict_one({"age": a}) for a in (30, 50)] == pytest.approx([0.75, 0])
    parts = step(0.0, 0.0, 0), step(math.log(3), 0.0, 1)
    model = summed(Classes(("a", "b")), Sum("logistic", (0.0, 0.0)), *parts)
    assert model.predict_one({"age": 30}) == "b"
    assert model.probabilities({"age": 30.0}) == pytest.approx((0.5, 0.75))


@pytest.mark.parametrize("is_inclusive, answer", [(False, "no"), (True, "yes")])
def test_a_score_at_the_cutoff(is_inclusive, answer):
    total = Sum("logistic", is_inclusive=is_inclusive)
    model = summed(Classes(("no", "yes")), total, step(0.0, math.log(3)))
    assert model.predict_one({"age": 30}) == answer
    assert model.probabilities({"age": 50.0}) == pytest.approx((0.25, 0.75))


def test_the_first_highest_score_wins():
    parts = step(1.0, 0.0, 1), step(1.0, 900.0, 2)
    model = summed(Classes(("a", "b", "c")), Sum("softmax", (0.0,) * 3), *parts)
    assert [model.predict_one({"age": age}) for age in (30, 50)] == ["b", "c"]
    assert model.probabilities({"age": 50.0}) == (0, 0, 1)


def test_a_job_for_another_shape_is_refused_by_name():
    with pytest.raises(id3gen.Id3genError, match="rule_for .* sum of 4 trees.*distil"):
        random_sum(0).rule_for({})
    with pytest.raises(id3gen.Id3genError, match="one result.*'tier', 'price'"):
        assert random_list(0, "record").objective


def test_a_boolean_word_names_the_class_of_its_truth_only_among_such_words():
    assert [Classes((False, True)).find(word) for word in ("Yes", "n")] == [1, 0]
    assert Classes(("No", "Yes")).find(True) == 1
    assert Classes(("maybe", "yes")).find("true") is None
    assert Classes(("y", "yes")).find("true") is None
