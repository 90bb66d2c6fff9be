"""Inputs that invite a plausible but wrong answer, or the loss of a file."""

import decimal
import json
import resource
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import ROOT
from scipy import optimize, sparse

import expfam as ef

DOCTORS = pd.read_csv(ROOT / "examples/doctors.csv")
RATES = "deaths ~ smoker + offset(log(years))"


def codes(result):
    return [warning.code for warning in result.warnings]


@pytest.mark.parametrize("repeats", [1, 3001])
def test_the_higher_of_two_maxima_is_given(repeats):
    x, y = np.arange(6.0), np.array([7.4, 0.9, 0.5, 0.2, 1.0, 7.5])
    fit = ef.fit("y ~ x", {"x": np.tile(x, repeats), "y": np.tile(y, repeats)}, link="log")
    best = optimize.least_squares(lambda b: y - np.exp(b[0] + b[1] * x), [-7, 1.8], xtol=1e-14)
    assert fit.deviance == pytest.approx(2 * best.cost * repeats)
    assert codes(fit) == ["several_maxima"]


def test_the_order_of_terms_does_not_choose_the_maximum():
    x = [-0.8, -1.5, 1, 1.3, 0.8, 0.2, -0.1, 0.2, -0.7, 0.9, 1, 0.9]
    y = [0.5, 1.1, 0.8, 14.6, 1.3, 0.1, 1.8, 16.8, 2.8, 3.7, 1.1, 0.1]
    data = {"x": 5 * x, "y": 5 * y} | {
        f"d{k}": 1.0 * (np.arange(60) // 12 == k) for k in range(1, 5)
    }
    for formula in ("y ~ x + d1 + d2 + d3 + d4", "y ~ d1 + d2 + d3 + d4 + x"):
        assert ef.fit(formula, data, link="log").deviance < 1527  # the other peak is at 1694


def test_an_exact_fit_has_one_maximum():
    data = {"g": list("abcd"), "y": [0.1, 0.3, 0.5, 0.7], "w": 4 * [10]}
    assert codes(ef.fit("y ~ g", data, "binomial", link="cauchit", weights="w")) == []


def test_weights_that_repeat_small_counts_are_not_overdispersion():
    rng = np.random.default_rng(0)
    for x in rng.normal(size=(100, 200)):
        data = {"x": x, "y": rng.poisson(np.exp(1.5 * x - 3)), "w": np.full(200, 20)}
        assert "overdispersion" not in codes(ef.fit("y ~ x", data, "poisson", weights="w"))


def test_aliasing_and_separation_are_told_apart_beside_two_large_factors():
    rng = np.random.default_rng(0)
    (g, h), x = rng.integers(0, 1300, (2, 10_000)), rng.normal(size=10_000)
    data = {"g": g, "h": h, "x": x, "y": rng.poisson(np.exp(2 + 0.3 * x)) * (g != 7)}
    fit = ef.fit("y ~ x + I(2*x) + factor(g) + factor(h)", data, "poisson")
    assert codes(fit) == ["aliased", "separation"]
    assert fit.estimate[1:3] == pytest.approx([0.3, np.nan], abs=0.02, nan_ok=True)


def test_overdispersion_is_named_wherever_it_misleads():
    fit = ef.fit(RATES, DOCTORS, "poisson")
    results = [
        ef.fit(RATES, DOCTORS, "poisson", method="bayes"),
        ef.fit(RATES, DOCTORS.assign(w=[2] + 9 * [1]), "poisson", weights="w"),
        ef.compare(ef.fit("deaths ~ offset(log(years))", DOCTORS, "poisson"), fit),
    ]
    assert [codes(result) for result in results] == 3 * [["overdispersion"]]


@pytest.mark.parametrize("alpha", [0, 0.5])
@pytest.mark.parametrize("unit", [1, 1e5])
def test_cross_validation_reaches_a_light_ridge_in_any_units(alpha, unit):
    x, noise = np.random.default_rng(0).normal(size=(2, 300))
    fit = ef.fit("y ~ x", {"x": x, "y": unit * (2 * x + noise)}, lambda_="cv", alpha=alpha)
    assert fit.estimate[1] / unit == pytest.approx(np.polyfit(x, 2 * x + noise, 1)[0], rel=0.02)
    assert codes(fit) == []


def test_the_lasso_counts_no_trace_as_a_parameter():
    data = {"x": np.arange(1, 7), "y": [0, 0, 0, 1, 1, 1]}
    one, two = (ef.fit(f, data, "binomial", lambda_=0.01) for f in ("y ~ x", "y ~ x + I(2*x)"))
    assert two.aic == pytest.approx(one.aic)


def test_two_large_factors_agree_with_dense_algebra():
    rng = np.random.default_rng(0)
    g, h = rng.integers(0, 1300, (2, 10_000))
    y = rng.poisson(np.exp(2 + rng.normal(0, 0.3, 1300)[g] + rng.normal(0, 0.3, 1300)[h]))
    fit = ef.fit("y ~ factor(g) + factor(h)", {"y": y, "g": g, "h": h}, "poisson")
    x = np.column_stack([np.ones(10_000), *(pd.get_dummies(k, drop_first=True) for k in (g, h))])
    mean = np.exp(x @ fit.estimate)
    covariance = np.linalg.inv(x.T * mean @ x)
    assert np.abs(covariance @ ((y - mean) @ x) / fit.std_error).max() < 1e-7
    assert fit.std_error == pytest.approx(np.sqrt(np.diag(covariance)), rel=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ef.estimate(["5", "5", "?"], family="poisson"), "poisson takes numbers"),
        (lambda: ef.estimate(["yes", "yes"], family="bernoulli"), "for 0 or for 1"),
        (lambda: ef.fit("deaths ~ 1", DOCTORS, where="smoker != F"), "A level needs quotes"),
        (lambda: ef.fit("deaths ~ offset(log(T))", DOCTORS), "there is no column 'T'"),
        (lambda: ef.fit("deaths ~ 1", DOCTORS, folds=5), "only for cross-validation"),
        (
            lambda: ef.fit("deaths ~ ns(years, 2)", DOCTORS, where="years < 0", stream=3),
            "years < 0",
        ),
        (lambda: ef.dist("normal(+-3, 1)"), "a number"),
        (lambda: ef.maxent(interval=(0, 1), base="x - 0.5"), "but is -0.5"),
    ],
)
def test_it_is_refused(call, message):
    with pytest.raises(ef.InputError, match=message):
        call()


def test_long_decimal_labels_are_not_merged():
    ids = pa.array([decimal.Decimal(12345678901234567891 + k % 2) for k in range(4)])
    with pytest.raises(ef.InputError, match="too long to tell apart"):
        ef.fit("y ~ factor(id)", pa.table({"id": ids, "y": [1, 2, 3, 5]}))


def test_arrow_buffers_need_not_be_aligned():
    def shifted(array):
        parts = [part and pa.py_buffer(b"." + part.to_pybytes())[1:] for part in array.buffers()]
        return pa.Array.from_buffers(array.type, len(array), parts)

    table = pa.table(DOCTORS)
    moved = pa.table([shifted(c.combine_chunks()) for c in table.columns], names=table.column_names)
    assert ef.fit(RATES, moved, "poisson").deviance == ef.fit(RATES, table, "poisson").deviance


def test_states_of_numbers_and_of_text_do_not_merge():
    states = [
        ef.update({"y": y}, "y", likelihood="bernoulli", prior="beta(1, 1)")
        for y in ([1, 0, 1], ["win", "zilch", "win"])
    ]
    with pytest.raises(ef.InputError, match="has the levels"):
        ef.merge(*states)


def test_a_wishart_whose_inverse_has_no_mean_is_infinitely_far():
    assert ef.kl(ef.Wishart(2, [[1]]), ef.InvWishart(4, [[0.001]])) == np.inf
    assert ef.kl(ef.Gamma(1, 0.5), ef.InvGamma(2, 0.0005)) == np.inf


@pytest.mark.parametrize("upper", [0, 0.4])
def test_both_triangles_of_a_natural_matrix_count(upper):
    found = ef.MvNormal(natural=[0, 0, -0.5, upper, 0.4 - upper, -0.5])
    assert found.variance == pytest.approx(np.linalg.inv([[1, -0.4], [-0.4, 1]]))


def test_the_dot_leaves_out_the_row_labels_of_pandas(tmp_path):
    x = np.random.default_rng(0).normal(size=(60, 1)) + np.random.default_rng(1).normal(
        size=(60, 3)
    )
    pd.DataFrame(x, columns=list("abc")).query("a > -1").to_parquet(tmp_path / "rows.parquet")
    assert len(ef.factor(tmp_path / "rows.parquet", components=1).noise_variance) == 3


def test_a_quoted_empty_cell_of_one_column_is_a_row(tmp_path):
    pd.DataFrame({"x": [1, np.nan, 3]}).to_csv(tmp_path / "new.csv", index=False)
    found = ef.fit("y ~ x", {"x": [0, 1, 2], "y": [0, 1, 2]}).predict(tmp_path / "new.csv")
    np.testing.assert_allclose(found, [1, np.nan, 3])


def test_words_for_missing_are_trimmed(tmp_path):
    (tmp_path / "rows.csv").write_text("y\n1\n-999\n3\n")
    assert ef.fit("y ~ 1", tmp_path / "rows.csv", na="NA, -999").n == 2


def test_a_failed_update_leaves_its_state(run, tmp_path):
    (tmp_path / "rows.csv").write_text("y\n1\n0\n")
    (tmp_path / "more.csv").write_text("y\n1\n1\n1\n")
    run("update", "rows.csv", "y", "--likelihood=bernoulli", "--prior=beta(1,1)", "--save=s.json")
    before = (tmp_path / "s.json").read_text()
    run("update", "more.csv", "y", "--prior=s.json", "--save=s.json", "--table=none", status=2)
    assert (tmp_path / "s.json").read_text() == before


def test_no_output_replaces_an_input_or_has_a_false_ending(run, tmp_path):
    (tmp_path / "rows.csv").write_text("g\na\nb\n")
    (tmp_path / "goals").mkdir()
    (tmp_path / "goals/all.csv").write_text("variable,level,target\ng,a,3\ng,b,4\n")
    words = ["calibrate", "rows.csv", "--targets", "goals", "--out"]
    assert "is an input" in run(*words, "goals/all.csv", status=2)[1]
    assert "would mislead" in run(*words, "out.parquet", status=2)[1]


def test_a_kill_in_the_middle_of_saving_leaves_the_old_file(program, tmp_path):
    if program[0] == sys.executable:
        pytest.skip("Python ignores this signal")
    (tmp_path / "model.json").write_text("old")
    done = subprocess.run(
        [*program, "fit", ROOT / "examples/doctors.csv", RATES, "--save", "model.json"],
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        check=False,
    )
    assert done.returncode == -signal.SIGXFSZ
    assert (tmp_path / "model.json").read_text() == "old"


@pytest.mark.parametrize("spec", ["normal(1e20, 1)", "normal(0, 1e305)"])
def test_a_distribution_that_cannot_be_drawn_says_so(run, tmp_path, spec):
    run("dist", spec, "--report", "page.html")
    assert "too narrow or too wide" in (tmp_path / "page.html").read_text()


def test_a_high_power_of_a_few_factors_is_fitted():
    """Fuzzing found an offset from a null pointer here, which `make test-address` would show."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(40, 4)), columns=list("abcy")).assign(g=20 * ["u", "v"])
    assert ef.fit("y ~ (a + b + c + g)^4", data).df_residual == 24


def test_a_spline_with_far_more_columns_than_rows_is_fitted():
    """Fuzzing ran out of time on this with df=744."""
    data = {"y": [0, 0, 3, 5, 4, 9, 7, 12], "x": [1, 2, 1, 2, 4, 3, 5, 6], "g": list("aabbbccc")}
    fit = ef.fit("y ~ bs(x, df=200, degree=1) * addNA(g)", data)
    assert fit.df_residual == 0
    assert fit.predict(data) == pytest.approx(data["y"], abs=1e-8)


@pytest.mark.parametrize("stream", [[], ["--stream"]])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("kind", ["long", "dictionary"])
def test_whole_numbers_as_levels_sort_by_value_across_files(run, tmp_path, kind, order, stream):
    large = 2**60 if kind == "long" else 100
    (tmp_path / "parts").mkdir()
    for k, levels in enumerate([[large + 1, large, 30], [10, 9, 30]][::order]):
        g = pa.array(2 * levels)
        table = pa.table({"g": g if kind == "long" else g.dictionary_encode()})
        table = table.append_column("y", [[level % 7 + i for i in (0, 1) for level in levels]])
        with pa.ipc.new_file(tmp_path / f"parts/{k}.arrow", table.schema) as file:
            file.write(table)
    rows = json.loads(run("fit", "parts", "y ~ factor(g)", "--json", *stream)[0])["coefficients"]
    assert [(row["term"], round(row["estimate"], 9)) for row in rows[1:]] == [
        (f"factor(g)[{level}]", level % 7 - 9 % 7) for level in (10, 30, large, large + 1)
    ]


def test_kept_times_lose_no_digits(run, tmp_path):
    ticks = [-1, 1_700_000_000_123_456_789, 86_400 * 10**9]
    table = {
        "y": [1, 2, 4],
        "plain": pa.array(ticks, pa.timestamp("ns")),
        "zoned": pa.array([0, 1, None], pa.timestamp("ms", "Asia/Tokyo")),
        "clock": pa.array([0, 43_200_000_001, None], pa.time64("us")),
    }
    pq.write_table(pa.table(table), tmp_path / "rows.parquet")
    run("fit", "rows.parquet", "y ~ 1", "--save", "model.json")
    printed = run("predict", "model.json", "rows.parquet", "--keep", "plain,zoned,clock")[0]
    assert [line.split(",")[:3] for line in printed.splitlines()[1:]] == [
        ["1969-12-31 23:59:59.999999999", "1970-01-01 00:00:00Z", "00:00:00"],
        ["2023-11-14 22:13:20.123456789", "1970-01-01 00:00:00.001Z", "12:00:00.000001"],
        ["1970-01-02", "", ""],
    ]
    (tmp_path / "rows.csv").write_text("y,plain,zoned,clock\n1,2020-01-01,,\n")
    printed = run("predict", "model.json", "rows.*", "--keep", "plain")[0]
    assert [line[:10] for line in printed.splitlines()[1:3]] == ["2020-01-01", "1969-12-31"]


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_the_lasso_leaves_no_trace_on_a_repeated_column(family):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(80, 3))
        y = rng.poisson(np.exp(x[:, 0] / 2))
        fit = ef.fit_arrays(np.c_[x, x[:, 0]], y, family, lambda_=0.05)
        slopes = np.abs(fit.estimate[1:])
        assert 79 - fit.df_residual == np.count_nonzero(slopes) == np.count_nonzero(slopes > 1e-10)


def test_two_large_factors_that_are_unconnected_and_separated():
    rng = np.random.default_rng(0)
    a, b = np.arange(4800) % 600, rng.permutation(4800) % 600
    y = 1.0 + rng.poisson(2, 4800)
    island = pd.DataFrame({"a": 600, "b": [600, 600, 601, 601], "y": [1, 3, 5, 7]})
    data = pd.concat([pd.DataFrame({"a": a, "b": b, "y": y * (a != 5) * (b != 7)}), island])
    fit = ef.fit("y ~ factor(a) + factor(b)", data, "poisson")
    assert sorted(codes(fit)) == ["aliased", "separation"]
    estimates = dict(zip(fit.terms, fit.estimate, strict=True))
    assert np.isnan(estimates.pop("factor(b)[601]"))
    assert estimates.pop("factor(a)[5]") == estimates.pop("factor(b)[7]") == -np.inf
    assert estimates["factor(b)[600]"] == pytest.approx(np.log(1 / 3))
    rest = data[(data.a != 5) & (data.b != 7) & (data.a < 600)]
    plain = ef.fit("y ~ factor(a) + factor(b)", rest, "poisson")
    same = np.isin(fit.terms, plain.terms)
    assert fit.estimate[same] == pytest.approx(plain.estimate, abs=1e-7)
    assert fit.std_error[same] == pytest.approx(plain.std_error)


def test_columns_that_are_nearly_equal_indicators_are_not_aliased():
    x = np.c_[np.arange(400) < 200, np.arange(400) < 200].astype(float)
    x[-3:, 1] = 1e-7
    y = np.sin(np.arange(400)) + 5 * (np.arange(400) > 396)
    dense = ef.fit_arrays(x, y)
    assert ef.fit_arrays(sparse.csr_matrix(x), y).estimate == pytest.approx(dense.estimate)


@pytest.mark.parametrize(
    "parts",
    [
        [pa.array([10**17, 5]), pa.array([1e17, 5])],
        [pa.array(pd.Categorical(["01", "2"], ordered=True)), pa.array([1, 2])],
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_one_number_never_becomes_two_levels(tmp_path, parts, order):
    for k, g in enumerate(parts[::order]):
        pq.write_table(pa.table({"g": g, "y": [1, 2]}), tmp_path / f"{k}.parquet")
    with pytest.raises(ef.InputError, match="column 'g' holds"):
        ef.fit("y ~ factor(g)", tmp_path)


def test_long_negative_integers_sort_by_value():
    g = [-(2**60) - k for k in (1, 0, 2)]
    fit = ef.fit("y ~ factor(g)", pa.table({"g": 2 * g, "y": range(6)}))
    assert list(fit.terms[1:]) == [f"factor(g)[{level}]" for level in g[:2]]


def test_targets_may_be_for_times():
    days = pa.array([0, 86_400], pa.timestamp("s", "UTC"))
    targets = pa.table({"variable": ["day", "day"], "level": days, "target": [3, 5]})
    assert ef.calibrate(pa.table({"day": days}), targets).weights == pytest.approx([3, 5])


def test_a_score_survives_an_exposure_that_underflows():
    rows = pd.DataFrame({"y": [1, 2, 4, 0], "t": [0.0, 0.1, 0.2, -800]})
    fit = ef.fit("y ~ offset(t)", rows[:3], "poisson")
    assert fit.score(rows).groups["expected"].sum() == pytest.approx(7)


@pytest.mark.parametrize("family", ["gaussian", "multinomial"])
@pytest.mark.parametrize(
    ("terms", "options"),
    [("x + z", {}), ("z + x:g", {}), ("z + twin + x", {}), ("x + z", {"lambda_": 100})],
    ids=["plain", "by level", "aliased", "penalised to 0"],
)
def test_one_late_missing_number_costs_its_row_the_prediction(family, terms, options):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.standard_normal((40_000, 2)), columns=["x", "z"])
    data = data.assign(twin=data.x, g=np.resize(["b", "a"], 40_000), y=rng.integers(0, 3, 40_000))
    fit = ef.fit(f"y ~ {terms}", data[:500], family, **options)
    expected = fit.predict(data)
    expected[-1] = data.loc[39_999, "x"] = np.nan
    with pytest.warns(ef.ExpfamWarning, match="1 row with missing values: 1 in 'x'"):
        np.testing.assert_allclose(fit.predict(data), expected, 1e-12)
    data.loc[39_999, "x"] = np.inf
    with pytest.raises(ef.InputError, match="'x' is infinite in row 40000"):
        fit.predict(data)
