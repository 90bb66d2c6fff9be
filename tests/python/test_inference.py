"""Robust errors, Firth's method, the analysis of deviance and contrasts, beside plain NumPy."""

import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, special, stats

import expfam as ef

pytestmark = pytest.mark.filterwarnings("ignore::expfam.ExpfamWarning")

# For each: the link, the mean, its slope, and the variance.
MODELS = {
    "gaussian": ("identity", lambda e: e, np.ones_like, np.ones_like),
    "poisson": ("log", np.exp, np.exp, lambda m: m),
    "binomial": ("probit", special.ndtr, stats.norm.pdf, lambda m: m * (1 - m)),
    "gamma": ("log", np.exp, np.exp, np.square),
}


def sample(family, rows=300, levels=4, seed=0):
    rng = np.random.default_rng(seed)
    x, g = rng.normal(size=rows), np.arange(rows) % levels
    mean = MODELS[family][1](0.2 + 0.4 * x + 0.1 * (g % 3))
    y = {
        "gaussian": lambda: mean + rng.normal(size=rows) * np.exp(x / 2),
        "poisson": lambda: rng.poisson(mean),
        "binomial": lambda: rng.binomial(1, mean),
        "gamma": lambda: rng.gamma(2, mean / 2),
    }[family]()
    data = {"y": y, "x": x, "g": g, "w": rng.uniform(0.5, 2, rows), "f": rng.integers(1, 4, rows)}
    data["c"] = rng.integers(0, 25, rows)
    return data, np.column_stack([np.ones(rows), x, np.eye(levels)[g][:, 1:]])


def sandwich(family, design, y, weights, estimate, vcov, cluster=None):
    _, mean, slope, variance = MODELS[family]
    eta = design @ estimate
    information = weights * slope(eta) ** 2 / variance(mean(eta))
    bread = np.linalg.inv(design.T * information @ design)
    leverage = information * np.sum(design @ bread * design, axis=1)
    scores = design * (information * (y - mean(eta)) / slope(eta))[:, None]
    scores /= (1 - leverage[:, None]) ** {"hc2": 0.5, "hc3": 1}.get(vcov, 0)
    n, p = design.shape
    factor = (n - (cluster is not None)) / (n - p) if vcov == "hc1" else 1
    if cluster is not None:
        scores = np.array([scores[cluster == c].sum(axis=0) for c in np.unique(cluster)])
        factor *= len(scores) / (len(scores) - 1)
    return factor * bread @ scores.T @ scores @ bread


def assert_covariance(found, expected):
    scale = np.outer(*[np.sqrt(np.diag(expected))] * 2)
    assert_allclose(found / scale, expected / scale, atol=1e-5)


@pytest.mark.parametrize("family", MODELS)
@pytest.mark.parametrize(("rows", "levels"), [(300, 4), (20_000, 90)])
@pytest.mark.parametrize(
    ("vcov", "cluster"), [*((f"hc{k}", None) for k in range(4)), ("hc0", "c"), ("hc1", "c")]
)
def test_robust_errors(family, rows, levels, vcov, cluster):
    data, design = sample(family, rows, levels)
    options = {"link": MODELS[family][0], "vcov": vcov, "weights": "w", "cluster": cluster}
    fit = ef.fit("y ~ x + factor(g)", data, family, **options)
    labels = data.get(cluster)
    expected = sandwich(family, design, data["y"], data["w"], fit.estimate, vcov, labels)
    assert_covariance(fit.covariance, expected)
    alone = ef.fit("y ~ x + factor(g)", data, family, threads=1, **options)
    assert np.array_equal(alone.covariance, fit.covariance)
    options |= {"weights": data["w"], "cluster": labels}
    for matrix in design[:, 1:], sparse.csr_array(design[:, 1:]):
        assert_covariance(ef.fit_arrays(matrix, data["y"], family, **options).covariance, expected)


@pytest.mark.parametrize(
    "options", [{"vcov": "hc1"}, {"vcov": "hc3"}, {"cluster": "c"}, {"method": "firth"}]
)
def test_a_frequency_is_that_many_rows_and_an_offset_in_x_changes_nothing(options):
    data, _ = sample("poisson")
    repeated = {name: np.repeat(column, data["f"]) for name, column in data.items()}
    expected = ef.fit("y ~ x", repeated, "poisson", **options)
    found = ef.fit("y ~ I(x + 1e7) + I(0 * x)", data, "poisson", frequency="f", **options)
    assert_allclose(found.estimate[1:], [expected.estimate[1], np.nan], rtol=1e-6)
    assert_allclose(found.std_error[1], expected.std_error[1], rtol=1e-6)


def test_robust_errors_under_separation_are_those_of_the_other_rows():
    data, _ = sample("poisson")
    data["y"] = data["y"] * (data["g"] != 3)
    fit = ef.fit("y ~ x + factor(g)", data, "poisson", vcov="hc3")
    rest = ef.fit("y ~ x + factor(g)", data, "poisson", vcov="hc3", where="g != 3")
    assert_allclose(fit.std_error, [*rest.std_error, np.nan], rtol=1e-6)
    assert "--method firth" in fit.warnings[0].message


def test_rows_without_a_cluster_are_dropped_and_the_errors_are_saved():
    data, design = sample("gaussian")
    data["c"] = np.where(data["c"] == 0, np.nan, data["c"])
    fit = pickle.loads(pickle.dumps(ef.fit("y ~ x", data, cluster="c")))
    assert (fit.vcov, fit.n_clusters, fit.n_dropped) == ("hc0", 24, np.isnan(data["c"]).sum())
    arrays = ef.fit_arrays(design[:, 1:2], data["y"], cluster=data["c"])
    assert_allclose(arrays.std_error, fit.std_error)
    errors = fit.predict({"x": [0.0]}, intervals=True).link_std_error
    assert_allclose(errors, fit.std_error[0])


def test_robust_errors_that_do_not_exist_are_named():
    data = {"y": [1, 2, 4, 3], "g": list("aaab"), "c": [1, 1, 2, 2], "one": [1] * 4}
    with pytest.raises(ef.NoAnswerError, match="leverage is 1 in 1 row"):
        ef.fit("y ~ g", data, vcov="hc3")
    codes = [warning.code for warning in ef.fit("y ~ g", data, cluster="c").warnings]
    assert codes == ["leverage_one", "few_clusters"]
    for options, message in [
        ({"cluster": "one"}, "one cluster"),
        ({"cluster": "c", "vcov": "hc3"}, "hc0 or hc1"),
        ({"vcov": "hc4"}, "no covariance 'hc4'"),
        ({"method": "firth"}, "not gaussian"),
    ]:
        with pytest.raises(ef.InputError, match=message):
            ef.fit("y ~ g", data, **options)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("seed", range(60))
def test_firths_scores_are_zero_also_under_separation(family, seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.choice([6, 12, 40, 2000]), rng.integers(1, 6)
    design = np.column_stack([np.ones(rows), rng.normal(size=(rows, columns))])
    eta = design @ rng.normal(size=columns + 1)
    logistic = family == "binomial"
    y = (
        eta * 3 + seed % 2 * rng.logistic(size=rows) > 0
        if logistic
        else rng.poisson(np.exp(eta - 1))
    )
    scales = 10.0 ** rng.integers(-4, 5, columns)
    fit = ef.fit_arrays(design[:, 1:] * scales, y, family, method="firth")
    mean = (special.expit if logistic else np.exp)(design @ (fit.estimate * [1, *scales]))
    information = mean * (1 - mean) if logistic else mean
    inverse = np.linalg.inv(design.T * information @ design)
    leverage = information * np.sum(design @ inverse * design, axis=1)
    score = design.T @ (y - mean + leverage * (0.5 - logistic * mean))
    assert score @ inverse @ score < 1e-13
    assert_allclose(fit.std_error * [1, *scales], np.sqrt(np.diag(inverse)), rtol=1e-6)


def test_firth_adds_a_half_to_each_cell_of_a_table():
    successes = np.arange(100) % 6
    data = {"s": successes, "g": np.arange(100)}
    fit = ef.fit("cbind(s, 5 - s) ~ 0 + factor(g)", data, "binomial", method="firth")
    assert_allclose(fit.estimate, special.logit((successes + 0.5) / 6), atol=1e-7)


@pytest.mark.parametrize("family", MODELS)
@pytest.mark.parametrize("drop", [False, True])
def test_anova_compares_nested_fits_on_the_same_rows(family, drop):
    data, _ = sample(family)
    data["w"][:9] = np.nan
    terms = ["x", "factor(g)", "w", "x:factor(g)"]
    before = [[1, 2], [0, 2], [0, 1, 3], [0, 1, 2]] if drop else [range(k) for k in range(4)]

    def fit(chosen, link):
        formula = " + ".join(["y ~ 1", *(terms[k] for k in chosen)])
        return ef.fit(formula, data, family, link=link, where="!is.na(w)")

    options = {"link": MODELS[family][0]}
    table = ef.anova("y ~ x * factor(g) + w", data, family, drop=drop, **options).terms
    assert list(table.term) == terms
    whole = fit(range(4), **options)
    for k, row in enumerate(table):
        fall = fit(before[k], **options).deviance - fit([*before[k], k], **options).deviance
        df = 3 if "g" in terms[k] else 1
        scaled = family in ("gaussian", "gamma")
        law = stats.f(df, whole.df_residual, scale=df) if scaled else stats.chi2(df)
        expected = [df, fall, law.sf(fall / whole.dispersion)]
        assert_allclose([row["df"], row["deviance"], row["p_value"]], expected, rtol=1e-5)


def test_a_term_with_no_column_of_its_own_has_no_test():
    row = ef.anova("y ~ 0 + x + I(2 * x)", sample("gaussian")[0]).terms[1]
    assert (row["df"], row["deviance"], np.isnan(row["p_value"])) == (0, 0, True)


def test_a_contrast_is_a_coefficient_of_another_coding():
    data, _ = sample("poisson")
    data["g"] = np.array(["a", "b-1", "b", "c + d"])[data["g"]]
    fit = ef.fit("y ~ x * g", data, "poisson", vcov="hc1")
    slopes = ef.fit("y ~ g / x", data, "poisson", vcov="hc1").table(0.9, exponentiate=True)
    sums = ["x", "x+x:g[b]", "x + x:g[b-1]", "-x + 2 * x + 1e0*x:g[c + d]"]
    found = fit.contrast(*sums, level=0.9, exponentiate=True)
    for name in found.columns[1:]:
        assert_allclose(found[name], slopes[name][4:], rtol=1e-4)
    reach = stats.norm.ppf(0.95) * found.std_error
    assert_allclose(found.ratio_high, np.exp(found.estimate + reach))
    for wrong in ["x + z", "", "x +", "x * 2"]:
        with pytest.raises(ef.InputError, match="is not one"):
            fit.contrast(wrong)
    with pytest.raises(ef.InputError, match="level"):
        fit.table(95)
    with pytest.raises(ef.InputError, match="identity link"):
        ef.fit("y ~ x", data).table(exponentiate=True)


def test_the_command_gives_a_tables_odds_ratio(run):
    rows = b"ill,well,arm\n10,40,a\n20,30,b\n"
    words = ["fit", "-", "cbind(ill, well) ~ arm", "--family", "binomial", "--exponentiate"]
    found = json.loads(run(*words, "--level", "0.8", "--json", stdin=rows)[0])["coefficients"][1]
    reach = stats.norm.ppf(0.9) * np.sqrt(1 / 10 + 1 / 40 + 1 / 20 + 1 / 30)
    assert_allclose([found["ratio"], found["ratio_low"]], [8 / 3, 8 / 3 / np.exp(reach)], 1e-6)


@pytest.mark.parametrize("formula", ["y ~ 0 + {} + {}", "y ~ x:{} + x:{}"])
def test_dropping_a_term_leaves_the_others_whole(formula):
    data, _ = sample("gaussian")
    first = ef.anova(formula.format("factor(g)", "factor(f)"), data, drop=True).terms[0]
    last = ef.anova(formula.format("factor(f)", "factor(g)"), data).terms[1]
    assert (first["df"], first["deviance"]) == (3, pytest.approx(last["deviance"]))


def test_a_model_with_no_columns_may_have_no_deviance():
    row = ef.anova("y ~ 0 + factor(g)", sample("gamma")[0], "gamma").terms[0]
    assert np.isnan([row["deviance"], row["p_value"]]).all()


def test_a_coefficient_that_rests_on_one_cluster_is_not_certain():
    data, _ = sample("gaussian")
    assert np.isnan(ef.fit("y ~ factor(c)", data, cluster="c").std_error).all()
    assert [w.code for w in ef.fit("y ~ I(c == 0)", data, cluster="c").warnings] == [
        "heavy_clusters"
    ]
    with pytest.raises(ef.InputError, match="no robust errors"):
        ef.fit("y > 0 ~ x", data, "binomial", method="firth", cluster="c")


def test_firth_takes_huge_counts():
    fit = ef.fit_arrays([[0], [0], [1], [1]], [3e14, 1e14, 5e14, 2e14], "poisson", method="firth")
    assert_allclose(fit.estimate, np.log([2e14, 1.75]), rtol=1e-10)
