"""Weights that meet totals, shares and means."""

import csv
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize

import expfam as ef

SEX = {"f": 0.55, "m": 0.45}
REGION = {"e": 0.1, "n": 0.2, "s": 0.3, "w": 0.4}
SHARES = {"sex": SEX, "region": REGION}


def survey(n=300, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "sex": rng.choice(list(SEX), n),
            "region": rng.choice(list(REGION), n),
            "age": rng.normal(40, 12, n),
            "d": rng.lognormal(1, 0.5, n),
        }
    )


def codes(result):
    return [warning.code for warning in result.warnings]


def scaled(shares, total):
    return {level: share * total for level, share in shares.items()}


def rake(data, totals, base):
    """Iterative proportional fitting."""
    weights = np.array(base, dtype=float)
    cells = [
        ((data[name] == level).to_numpy(), total)
        for name in totals
        for level, total in totals[name].items()
    ]
    for _ in range(300):
        for rows, total in cells:
            weights[rows] *= total and total / weights[rows].sum()
    return weights


def raked(data, shares, base):
    return rake(data, {name: scaled(shares[name], np.nansum(base)) for name in shares}, base)


def design(data, names):
    return pd.get_dummies(data[names], dtype=float).to_numpy()


def targets_of(data, weights, names):
    """The totals of text columns, and the means of the others."""
    return {
        name: np.average(data[name], weights=weights)
        if data[name].dtype.kind == "f"
        else pd.Series(weights).groupby(data[name]).sum().to_dict()
        for name in names
    }


def write(tmp_path, data, *rows):
    data.to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "targets.csv").write_text("\n".join(["variable,level,target", *rows, ""]))
    return "calibrate", "data.csv", "--targets", "targets.csv"


@pytest.mark.parametrize("total", [None, 3e8, 50])
@pytest.mark.parametrize("weights", ["", "d"])
def test_raking_is_iterative_proportional_fitting(total, weights):
    data = survey()
    base = data.d.to_numpy() if weights else np.ones(len(data))
    totals = {name: scaled(shares, total or base.sum()) for name, shares in SHARES.items()}
    found = ef.calibrate(data, totals if total else SHARES, weights=weights)
    expected = rake(data, totals, base)
    assert_allclose(found.weights, expected, rtol=1e-9)
    assert found.effective_n == pytest.approx(expected.sum() ** 2 / (expected @ expected))
    assert found.design_effect == pytest.approx(1 + expected.var() / expected.mean() ** 2)
    assert_allclose(found.to_dict()["ratios"], np.sort(expected / base)[[0, -1]])
    assert_allclose(found.targets.achieved, found.targets.target, rtol=1e-10)
    assert set(found.targets.kind) == {"total" if total else "share"}
    before = base[data.sex == "f"].sum() / (1 if total else base.sum())
    assert found.targets.before[0] == pytest.approx(before)
    assert codes(found) == []


@pytest.mark.parametrize("seed", range(12))
def test_recovers_weights_of_the_exponential_form(seed):
    rng = np.random.default_rng(seed)
    data = survey(1000, seed)
    data["town"] = [f"t{k}" for k in rng.integers(0, [5, 70, 200][seed % 3], 1000)]
    data["ward"] = [f"w{k}" for k in rng.integers(0, 80, 1000)]
    data["income"] = rng.lognormal(10, 1, 1000)
    names = rng.permutation(["sex", "region", "town", "ward", "age", "income"])[:5].tolist()
    matrix = design(data, names)
    expected = data.d.to_numpy() * np.exp(
        matrix / np.ptp(matrix, axis=0) @ rng.normal(size=matrix.shape[1])
    )
    found = ef.calibrate(data, targets_of(data, expected, names), weights="d")
    assert_allclose(found.weights, expected, rtol=1e-7)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_a_mean_alone_keeps_the_sum(offset):
    x = survey().age.round().to_numpy()
    slope = optimize.brentq(lambda t: np.exp(t * (x - 50)) @ (x - 50), 0, 1, xtol=1e-15)
    found = ef.calibrate({"x": x + offset}, {"x": 50 + offset})
    assert_allclose(found.weights, np.exp(slope * x) / np.exp(slope * x).mean(), rtol=1e-9)


def test_the_command_mixes_totals_shares_and_means(run, tmp_path):
    data = survey()
    rows = [f"region,{level},{share}" for level, share in REGION.items()]
    arguments = write(tmp_path, data, "sex,f,600", "age,,45", *rows, "sex,m,400")
    found = json.loads(run(*arguments, "--weights", "d", "--json")[0])
    w = np.array(found["weights"])
    achieved = targets_of(data, w, ["sex", "age", "region"])
    assert achieved["sex"] == pytest.approx({"f": 600, "m": 400})
    assert achieved["age"] == pytest.approx(45)
    assert achieved["region"] == pytest.approx(scaled(REGION, 1000))
    matrix, logs = design(data, ["sex", "age", "region"]), np.log(w / data.d)
    assert_allclose(matrix @ np.linalg.lstsq(matrix, logs)[0], logs, atol=1e-10)
    assert [row["kind"] for row in found["targets"]] == ["total", "mean", *["share"] * 4, "total"]


def test_a_level_without_a_total_is_free():
    data = survey()
    totals = {"region": {"n": 100, "s": 20}, "sex": {"f": 170}}
    found = ef.calibrate(data, totals)
    assert_allclose(found.weights, rake(data, totals, np.ones(300)), rtol=1e-9)
    assert set(codes(found)) == {"no_target"}


def test_shares_beside_some_totals():
    data = survey()
    w = ef.calibrate(data, {"region": {"n": 100}, "sex": SEX}).weights
    matrix = np.column_stack([data.region == "n", (data.sex == "f") - SEX["f"]])
    assert_allclose(w @ matrix, [100, 0], atol=1e-8)
    assert_allclose(matrix @ np.linalg.lstsq(matrix, np.log(w))[0], np.log(w), atol=1e-10)


def test_nested_margins():
    data = survey()
    data["half"] = np.where(data.region.isin(["e", "n"]), "a", "b")
    found = ef.calibrate(data, {"half": {"a": 0.3, "b": 0.7}, **SHARES})
    assert_allclose(found.weights, raked(data, SHARES, np.ones(300)), rtol=1e-9)
    with pytest.raises(ef.NoAnswerError, match=r"'half'.*'region'") as caught:
        ef.calibrate(data, {"half": {"a": 0.3001, "b": 0.6999}, **SHARES})
    assert "sex" not in str(caught.value)


def test_a_zero_weight_stays_zero():
    data = survey()
    data.loc[::7, "d"] = 0
    found = ef.calibrate(data, SHARES, weights="d")
    assert_allclose(found.weights, raked(data, SHARES, data.d), rtol=1e-9)
    assert found.n == (data.d > 0).sum()
    assert "boundary" not in codes(found)


def test_a_target_of_zero():
    data = survey()
    shares = {"sex": SEX, "region": {"e": 0, "n": 0.3, "s": 0.3, "w": 0.4}}
    with pytest.warns(ef.ExpfamWarning, match="region"):
        found = ef.calibrate(data, shares)
    assert_allclose(found.weights, raked(data, shares, np.ones(300)), rtol=1e-9)
    assert codes(found) == ["boundary"]


def test_a_mean_at_the_largest_value():
    found = ef.calibrate({"x": [0, 1, 1, 0, 0.5]}, {"x": 1})
    assert_allclose(found.weights, [0, 2.5, 2.5, 0, 0])
    assert codes(found) == ["boundary"]


@pytest.mark.parametrize("seed", range(40))
def test_sparse_tables_agree_with_linear_programming(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({name: rng.choice(list("pqrs"), 14) for name in "abc"})
    counts = rng.integers(0, 3, 14) * 1.0
    targets = targets_of(data, counts, "ab")
    targets |= targets_of(data, rng.permutation(counts) if seed % 2 else counts, "c")
    problem = {
        "A_eq": design(data, list("abc")).T,
        "b_eq": [total for name in "abc" for total in targets[name].values()],
    }
    if not optimize.linprog(0 * counts, **problem).success:
        with pytest.raises(ef.NoAnswerError, match="conflict"):
            ef.calibrate(data, targets)
        return
    possible = [-optimize.linprog(-row, **problem).fun > 1e-9 for row in np.eye(14)]
    found = ef.calibrate(data, targets)
    assert (found.weights > 0).tolist() == possible
    assert_allclose(problem["A_eq"] @ found.weights, problem["b_eq"], rtol=1e-9)
    assert codes(found) == ([] if all(possible) else ["boundary"])


@pytest.mark.parametrize("total", [0.995, 0.999, 1.005])
def test_rounded_shares_are_rescaled(total):
    data = survey()
    found = ef.calibrate(data, {"sex": SEX, "region": scaled(REGION, total)})
    assert_allclose(found.weights, raked(data, SHARES, np.ones(300)), rtol=1e-9)
    assert codes(found) == ["shares_rescaled"]


def test_shares_far_from_one_are_totals_with_a_warning():
    found = ef.calibrate(survey(), {"sex": scaled(SEX, 0.98)})
    assert found.weights.sum() == pytest.approx(0.98)
    assert codes(found) == ["small_totals"]


@pytest.mark.parametrize("seed", range(20))
def test_recovers_bounded_weights(seed):
    """Ratios that are a clipped exponential meet the conditions for the optimum."""
    rng = np.random.default_rng(seed)
    data = survey(400, seed)
    names = ["sex", "region", "age"]
    matrix = design(data, names)
    logs = (matrix - matrix.mean(axis=0)) / matrix.std(axis=0) @ rng.normal(0, 0.2, 7)
    bounds = [(0.5, 2), (0.8, 1.3), (0, 1.5), (0.7, np.inf)][seed % 4]
    expected = data.d.to_numpy() * np.clip(np.exp(logs), *bounds)
    found = ef.calibrate(data, targets_of(data, expected, names), weights="d", bounds=bounds)
    assert_allclose(found.weights, expected, rtol=1e-7)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("slack", [-0.1, -1e-4, 1e-4])
def test_the_tightest_bounds_are_those_of_linear_programming(seed, slack):
    data = survey(80, seed)
    targets = {**SHARES, "age": 42}
    matrix = design(data, ["age", "sex", "region"]).T
    sums = 80 * np.array([42, *SEX.values(), *REGION.values()])
    least = optimize.linprog(
        np.r_[np.zeros(80), 1],
        A_ub=np.c_[np.eye(80), -np.ones(80)],
        b_ub=np.zeros(80),
        A_eq=np.c_[matrix, np.zeros(7)],
        b_eq=sums,
        bounds=(0.1, None),
    ).fun
    bounds = (0.1, least * (1 + slack))
    if slack < 0:
        with pytest.raises(ef.NoAnswerError, match="within the bounds"):
            ef.calibrate(data, targets, bounds=bounds)
        return
    w = ef.calibrate(data, targets, bounds=bounds).weights
    assert_allclose(matrix @ w, sums, rtol=1e-9)
    assert_allclose(w, np.clip(w, *bounds), rtol=1e-14)


def test_a_single_total_beyond_the_bounds():
    with pytest.raises(ef.NoAnswerError, match=r"'g'.*within the bounds"):
        ef.calibrate({"g": list("aab")}, {"g": {"b": 5}}, bounds=(0.5, 3))


def test_a_tiny_share():
    targets = {"g": {"a": 1e-10, "b": 1 - 1e-10}, "h": {"u": 0.3, "v": 0.7}}
    found = ef.calibrate({"g": list("aabb"), "h": list("uvuv")}, targets)
    assert_allclose(found.weights, [1.2e-10, 2.8e-10, 1.2, 2.8], rtol=1e-8)


def test_targets_that_need_the_bounds_exactly():
    data = {"g": list("aabb")}
    found = ef.calibrate(data, {"g": {"a": 0.75, "b": 0.25}}, bounds=(0.5, 1.5))
    assert_allclose(found.weights, [1.5, 1.5, 0.5, 0.5])


@pytest.mark.parametrize(
    ("rows", "options", "status", "words"),
    [
        (["sex,f,60", "sex,m,40", *(f"region,{r},30" for r in REGION)], [], 3, ["100", "120"]),
        (["age,,500", "sex,f,0.5", "sex,m,0.5"], [], 3, ["'age'"]),
        (["sex,f,0.9", "sex,m,0.1"], ["--bounds", "[0.5,2]"], 3, ["'sex'", "bounds"]),
        (["sex,f,1", "sex,m,0"], ["--bounds", "[0.5,3]"], 3, ["'sex'", "bounds"]),
        (["sex,f,9000", "sex,m,9000"], ["--bounds", "[0.5,2]"], 3, ["bounds"]),
        (["sex,f,0.5", "sex,other,0.5"], [], 2, ["'sex'", "'other'"]),
        (["height,,170"], [], 2, ["'height'"]),
        (["sex,,0.5"], [], 2, ["'sex'", "no mean"]),
        (["sex,f,0.5", "sex,f,0.5"], [], 2, ["two targets"]),
        (["sex,f,-1", "sex,m,2"], [], 2, ["-1"]),
        (["sex,f,", "sex,m,2"], [], 2, ["row 1"]),
        (["age,,40"], ["--bounds", "[2,1]"], 2, ["bounds"]),
        (["age,,40"], ["--out", "targets.csv"], 2, ["targets.csv"]),
        (["age,,40"], ["--out", "data.csv"], 2, ["data.csv"]),
    ],
)
def test_failures(run, tmp_path, rows, options, status, words):
    _, error = run(*write(tmp_path, survey(), *rows), *options, status=status)
    assert all(word in error for word in words), error


def test_an_absent_level_may_have_a_target_of_zero():
    data = survey()
    found = ef.calibrate(data, {"sex": {**SEX, "x": 0}})
    assert_allclose(found.weights, raked(data, {"sex": SEX}, np.ones(300)))
    assert codes(found) == []


def test_a_level_with_only_zero_weights_is_absent():
    with pytest.raises(ef.InputError, match="'b'"):
        ef.calibrate({"g": ["a", "b"], "d": [1, 0]}, {"g": {"a": 5, "b": 5}}, weights="d")


def test_rows_with_missing_values_get_no_weight():
    data = survey()
    data.loc[3, "sex"] = data.loc[5, "d"] = data.loc[7, "age"] = None
    data.loc[[1, 4], "d"] = 0
    found = ef.calibrate(data, SHARES, weights="d")
    kept = data.drop([3, 5])
    assert np.flatnonzero(np.isnan(found.weights)).tolist() == [3, 5]
    assert_allclose(found.weights[kept.index], raked(kept, SHARES, kept.d), rtol=1e-9)
    assert (found.n, found.n_dropped) == (296, 2)


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        ([1, 2], [1, 2]),
        ([1.0, 2.0], [1, 2]),
        ([1, 2], [1.0, 2.0]),
        ([0.1, -3e6], [0.1, -3e6]),
        ([True, False], [True, False]),
        (["01", "1"], ["01", "1"]),
        ([2**53 + 1, 2**53], [2**53 + 1, 2**53]),
    ],
)
def test_levels_that_are_not_words(values, levels):
    data = {"g": np.array(values)[[0, 1, 1]]}
    found = ef.calibrate(data, {"g": dict(zip(levels, [10, 30], strict=True))})
    assert_allclose(found.weights, [10, 15, 15])


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        (["1", "2"], ["1", "2"]),
        (["1.0", "2.0"], ["1", "2"]),
        (["1", "2"], ["1.0", "2.0"]),
        (["01", "02"], ["01", "02"]),
        (["TRUE", "FALSE"], ["TRUE", "FALSE"]),
        (["2020-01-01", "2021-01-01"], ["2020-01-01", "2021-01-01"]),
    ],
)
def test_levels_in_files(tmp_path, values, levels):
    data = pd.DataFrame({"g": np.array(values)[[0, 1, 1]]})
    write(tmp_path, data, f"g,{levels[0]},10", f"g,{levels[1]},30")
    found = ef.calibrate(tmp_path / "data.csv", tmp_path / "targets.csv")
    assert_allclose(found.weights, [10, 15, 15])


def test_targets_as_a_frame():
    data = survey()
    table = {"variable": ["sex", "sex", "age"], "level": ["f", "m", None], "target": [6, 4, 41]}
    w = ef.calibrate(data, pd.DataFrame(table)).weights
    assert_allclose([w.sum(), w @ (data.sex == "f"), w @ data.age], [10, 6, 410])


def test_out_keeps_the_rows(run, tmp_path):
    rows = [["007", "a", 'x, "y"', "1.50"], ["008", "", "NA", "2"], ["009", "b", "é", "1e3"]]
    names = ["id", "g", "note", "weight"]
    run(*write(tmp_path, pd.DataFrame(rows, columns=names), "g,a,3", "g,b,7"), "--out", "out.csv")
    header, *written = csv.reader((tmp_path / "out.csv").read_text("utf-8").splitlines())
    assert header == [*names, "calibrated_weight"]
    assert [row[:-1] for row in written] == rows
    assert_allclose(pd.read_csv(tmp_path / "out.csv").calibrated_weight, [3, np.nan, 7])


@pytest.mark.parametrize("bounds", [None, (0.2, 2.2)])
def test_threads_do_not_change_the_weights(bounds):
    data = survey(100_000)
    one, two = (
        ef.calibrate(data, {**SHARES, "age": 43}, weights="d", bounds=bounds, threads=threads)
        for threads in (1, 2)
    )
    assert_array_equal(one.weights, two.weights)
    assert one.to_dict() == two.to_dict()
    assert np.average(data.age, weights=one.weights) == pytest.approx(43, rel=1e-10)


def test_pickles():
    found = ef.calibrate(survey(), {**SHARES, "age": 43})
    copy = pickle.loads(pickle.dumps(found))
    assert_array_equal(copy.weights, found.weights)
    assert (list(copy.targets), repr(copy)) == (list(found.targets), repr(found))
