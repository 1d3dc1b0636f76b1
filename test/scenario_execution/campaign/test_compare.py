"""`roqsim compare`"""

import json

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from roqsim.cli.main import main
from scenario_execution_roqsim.campaign.compare import changes, pairing, significance
from scenario_execution_roqsim.campaign.reading import load_results
from scenario_execution_roqsim.campaign.results import Outcome

from support.results import fabricate, factor

GOALS = factor("goal", range(30))


def verdict(passed=True, digest="", **metrics):
    cause = "" if passed else "collision"
    return Outcome("passed" if passed else "failed", digest=digest, cause=cause, metrics=metrics)


def passing(**_):
    return verdict()


@pytest.fixture
def compared(tmp_path, capsys):
    """The exit code, and the JSON with the text under "text"."""

    def run(a, b, *flags, factors=(GOALS,), factors_b=None, tracks=(None, None)):
        fabricate(tmp_path / "a", factors, a, tracks[0])
        fabricate(tmp_path / "b", factors_b or factors, b, tracks[1])
        command = ["compare", str(tmp_path / "a"), str(tmp_path / "b"), *flags]
        code, text = main(command), "".join(capsys.readouterr())
        assert main([*command, "--json"]) == code
        return code, json.loads(capsys.readouterr().out or "{}") | {"text": text}

    return run


def findings(result):
    return {metric["name"]: metric["finding"] for metric in result["metrics"]}


@pytest.mark.parametrize(("lost", "won"), [(6, 0), (16, 6), (3, 3), (1, 40), (4100, 3950)])
def test_mcnemars_test_is_the_binomial_one(lost, won):
    expected = stats.binomtest(lost, lost + won).pvalue
    p = significance.sign_flip_p([-1] * lost + [1] * won + [0] * 9)
    assert p == approx(expected, rel=0.03 if lost > 1000 else 1e-9)


@pytest.mark.parametrize(("count", "method"), [(7, "exact"), (40, "exact"), (900, "approx")])
def test_wilcoxons_test_agrees_with_scipy(count, method):
    differences = np.random.default_rng(count).normal(0.1, 1, count)
    differences = differences.round(1) if method == "approx" else differences  # Ties and zeros.
    p = significance.sign_flip_p(significance.signed_ranks(differences))
    assert p == approx(stats.wilcoxon(differences, method=method).pvalue)


def test_trials_of_several_runs_agree_with_a_permutation_test():
    sums = [3, -1, 2, 2, 0, 5, -2, 1, 4]
    expected = stats.permutation_test([sums], np.sum, permutation_type="samples").pvalue
    assert significance.sign_flip_p(sums) == approx(expected)


def test_holms_method():
    # The least is multiplied by 4, the next by 3, and so on, and none falls below an earlier one.
    adjusted = significance.holm({"a": 0.01, "b": 0.04, "c": 0.03, "d": 0.005})
    assert adjusted == approx({"a": 0.03, "b": 0.06, "c": 0.06, "d": 0.02})


def test_a_lower_pass_rate_is_a_regression_and_a_higher_one_is_not(compared):
    def worse(goal):
        return verdict(goal >= 6)

    code, result = compared(passing, worse)
    assert (code, result["pass_rate"]["p"], result["pass_rate"]["b"]) == (5, 2 / 2**6, 0.8)
    assert [run["levels"]["goal"] for run in result["now_fail"]] == list(range(6))
    assert "A 0005, B 0005 (goal=5): collision" in result["text"]
    assert compared(passing, worse, "--alpha", "0.01")[0] == 0
    code, result = compared(worse, passing)
    assert (code, result["pass_rate"]["finding"], len(result["now_pass"])) == (0, "better", 6)


def test_a_metric_counts_by_its_direction_and_its_size(compared):
    def scaled(by):
        names = ("time_to_goal", "min_clearance", "second.path_length", "own")
        return lambda goal: verdict(**dict.fromkeys(names, by * (10 + goal)))

    code, result = compared(scaled(1), scaled(1.1))
    assert (code, result["metrics"][0]["relative"]) == (5, approx(0.1))
    assert findings(result) == {
        "time_to_goal": "worse",
        "min_clearance": "better",
        "second.path_length": "worse",
        "own": "changed",
    }
    code, result = compared(scaled(1), scaled(1.01))
    assert (code, set(findings(result).values())) == (0, {"small"})
    assert compared(scaled(1), scaled(1.01), "--min-change", "0.5")[0] == 5
    assert compared(lambda goal: verdict(recoveries=0), lambda goal: verdict(recoveries=1))[0] == 5


def test_runs_that_ended_early_do_not_make_the_others_look_worse(compared):
    def before(goal):  # It crashes at once on the way to every far goal.
        if goal < 10:
            return verdict(path_length=goal + 1, time_to_goal=goal + 1)
        return verdict(False, path_length=0.5)

    code, result = compared(
        before, lambda goal: verdict(path_length=goal + 1, time_to_goal=goal + 1)
    )
    assert (code, findings(result)) == (0, {"path_length": "same", "time_to_goal": "same"})
    assert [metric["pairs"] for metric in result["metrics"]] == [10, 10]


def test_the_seeds_of_one_goal_are_one_sample(compared):
    factors = [GOALS, factor("speed", [1, 2]), factor("seed", range(5))]
    code, result = compared(passing, lambda goal, **_: verdict(goal > 0), factors=factors)
    assert (code, result["samples"], len(result["now_fail"])) == (0, 30, 10)


def test_the_seeds_of_a_single_trial_are_samples_unless_they_change_nothing(compared):
    seeds = [factor("seed", range(8))]
    noisy = [lambda seed, ok=ok: verdict(ok, f"{ok}{seed}") for ok in (True, False)]
    assert compared(*noisy, factors=seeds)[0] == 5
    copies = [lambda seed, ok=ok: verdict(ok, f"{ok}") for ok in (True, False)]
    code, result = compared(*copies, factors=seeds)
    assert (code, result["conclusion"], result["samples"]) == (0, "too few runs", 1)
    assert "Too few runs" in result["text"]
    assert "No regression" not in result["text"]


@pytest.mark.parametrize(("goals", "seeds"), [(25, 3), (4, 10)])
def test_false_alarms_are_as_rare_as_alpha_says(tmp_path, goals, seeds):
    random, alarms, rounds = np.random.default_rng(1), 0, 200
    factors = [factor("goal", range(goals)), factor("seed", range(seeds))]

    def side(name, ease):
        # With many goals, a harmless change may also help at some and hurt at others, for all seeds.
        luck = random.normal(0, 1, goals) * (goals > 20)

        def outcome(goal, seed):
            noise = np.exp(0.3 * (random.normal(0, 1, 3) + luck[goal] - ease[goal]))
            metrics = dict(zip(("time_to_goal", "path_length", "smoothness"), noise, strict=True))
            return verdict(ease[goal] + luck[goal] + random.normal() > 0, **metrics)

        return load_results(fabricate(tmp_path / name, factors, outcome))

    for _ in range(rounds):
        ease = random.normal(1, 1, goals)
        a, b = side("a", ease), side("b", ease)
        alarms += bool(changes.compare(a, b, pairing.pair_runs(a, b), 0.05, 0).worse)
    assert 0 < alarms <= stats.binom.ppf(0.95, rounds, 0.05)


def test_seeds_pair_by_value_and_then_by_position(compared):
    a = [factor("file", ["a.yaml"]), factor("speed", [1, 2]), factor("seed", [1, 2, 3])]
    b = [factor("speed", [2.0, 3.0]), factor("file", ["b\x1b.yaml"]), factor("seed", [9, 1])]
    _, result = compared(passing, passing, factors=a, factors_b=b)
    assert (result["pairs"], result["seeds"]) == (2, [[1, 1], [2, 9]])
    assert result["only_a"] == ["0000", "0001", "0002", "0005"]
    assert result["only_b"] == ["0002", "0003"]
    assert r"file: a.yaml in A, b\x1b.yaml in B" in result["text"]


@pytest.mark.parametrize("other", [factor("speed", [3, 4]), factor("mass", [1])])
def test_campaigns_with_other_levels_are_refused(compared, other):
    code, result = compared(passing, passing, factors=[factor("speed", [1, 2])], factors_b=[other])
    assert code == 2
    assert "varies speed" in result["text"]


def test_runs_to_other_goals_are_refused(compared):
    def ends(x, yaw):
        return lambda goal: {"start": [0, 0, yaw], "goal": [goal + x * (goal == 7), 0, 0]}

    assert compared(passing, passing, tracks=(ends(0, np.pi), ends(0, -np.pi)))[0] == 0
    code, result = compared(passing, passing, tracks=(ends(0, 0), ends(0.5, 0)))
    assert code == 2
    assert "0007 are not the same trial: the goal" in result["text"]


@pytest.mark.parametrize("lost", [None, Outcome("error", cause="stack crashed")])
def test_missing_verdicts_are_not_taken_for_no_regression(compared, lost):
    def patchy(goal):
        return verdict() if goal < 25 else lost

    for sides in ((passing, patchy), (patchy, passing), (patchy, patchy)):
        code, result = compared(*sides)
        assert (code, result["conclusion"]) == (1, "incomplete")
    assert compared(passing, lambda goal: patchy(goal) if goal > 9 else verdict(False))[0] == 5
    fewer = [factor("goal", range(25))]  # The lost runs would have had no partner.
    assert compared(passing, patchy, factors=fewer, factors_b=[GOALS])[0] == 0


def test_a_campaign_with_no_verdict_at_all_is_incomplete(compared):
    code, result = compared(passing, lambda goal: Outcome("error"))
    assert (code, result["pass_rate"]) == (1, None)
