"""Fits checked against the equations that define them, and inputs on which solvers go wrong."""

import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
from reference import PAIRS, Problem, limit_of, random_problem, separation
from scipy import optimize, special, stats

import expfam as ef


def codes(fit):
    return {warning.code for warning in fit.warnings}


def solve(problem):
    return ef.fit(problem.formula, problem.data, problem.family, link=problem.link, weights="w")


def check_interior(problem, fit, estimate):
    """No Newton step is left, and the standard errors are the inverse information's."""
    score, information, pearson = problem.parts(estimate)
    known = problem.family in ("binomial", "poisson")
    dispersion = 1 if known else pearson.sum() / fit.df_residual
    scale = np.abs(problem.x).max(axis=0).clip(1e-300)
    root = np.linalg.pinv(problem.x / scale * np.sqrt(information)[:, None], rcond=1e-11)
    assert np.linalg.norm(root.T @ (score @ problem.x / scale)) < 1e-6 * math.sqrt(dispersion)
    expected = np.linalg.norm(root, axis=1) * math.sqrt(dispersion) / scale
    finite = np.isfinite(fit.estimate)
    np.testing.assert_allclose(fit.std_error[finite], expected[finite], rtol=1e-6)


def check_boundary(problem, estimate):
    """The score pushes only against the edges that some rows touch (Karush-Kuhn-Tucker)."""
    eta, y, w = problem.x @ estimate + problem.data["o"], problem.data["y"], problem.data["w"]
    low = (y == 0) & (abs(eta) < 1e-6) & (problem.link != "log")
    high = (
        (y == 1) & (abs(eta - (problem.link == "identity")) < 1e-6) & (problem.family == "binomial")
    )
    outward = 1.0 * high - low
    score = np.where(
        outward != 0, outward * w * (problem.link != "sqrt"), problem.parts(estimate)[0]
    )
    x = problem.x / np.abs(problem.x).max(axis=0).clip(1e-300)
    edges = (x * outward[:, None])[outward != 0]
    assert optimize.nnls(edges.T, score @ x, maxiter=10_000)[1] < 1e-5 * len(y)


def check(problem):
    if (problem.family, problem.link) == ("invgauss", "inverse"):  # its deviance is a quadratic
        y, root = problem.data["y"], np.sqrt(problem.data["w"] * problem.data["y"])
        if (
            problem.x @ np.linalg.lstsq(problem.x * root[:, None], root / y, rcond=1e-15)[0] <= 0
        ).any():
            with pytest.raises(ef.NoAnswerError, match="no maximum"):
                solve(problem)
            return
    fit, ways = solve(problem), problem.ways()
    separated, limits = separation(problem.x, ways)
    assert ("separation" in codes(fit)) == separated.any()
    np.testing.assert_array_equal(np.where(np.isfinite(fit.estimate), 0, fit.estimate), limits)
    eta = pickle.loads(pickle.dumps(fit)).predict(problem.data, intervals=True).link
    np.testing.assert_array_equal(eta[separated], ways[separated] * np.inf)
    if separated.all():
        return
    problem.data = {name: np.asarray(column)[~separated] for name, column in problem.data.items()}
    problem.x = problem.x[~separated]
    scale = np.abs(problem.x).max(axis=0).clip(1e-300)
    estimate = (
        np.linalg.lstsq(problem.x / scale, eta[~separated] - problem.data["o"], rcond=1e-11)[0]
        / scale
    )
    if "boundary" in codes(fit):
        check_boundary(problem, estimate)
    else:
        check_interior(problem, fit, estimate)


@pytest.mark.parametrize("pair", PAIRS, ids="-".join)
def test_random_models_reach_their_supremum(pair):
    for seed in range(30):
        check(random_problem(seed, pair))


def array_problem(x, y, family, link):
    data = {"y": y, "w": np.ones(len(y)), "o": np.zeros(len(y))}
    return Problem(family, link, "", data, np.column_stack([np.ones(len(y)), x]))


def logistic(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, columns))
    return x, 1.0 * (rng.random(rows) < special.expit(x @ rng.normal(0, columns**-0.5, columns)))


@pytest.mark.parametrize(
    ("rows", "columns", "shift"), [(200_000, 8, 0), (30_000, 200, 0), (30_000, 200, 3)]
)
@pytest.mark.parametrize("link", ["logit", "probit"])
def test_subsamples_and_single_precision_leave_the_answer_exact(rows, columns, shift, link):
    x, y = logistic(rows, columns)
    fit = ef.fit_arrays(x + shift, y, "binomial", link=link)
    check_interior(array_problem(x + shift, y, "binomial", link), fit, fit.estimate)


def test_a_boundary_is_reached_with_many_rows():
    x, y = logistic(50_000, 10)
    fit = ef.fit_arrays(x, y, "binomial", link="log")
    assert codes(fit) == {"boundary"}
    check_boundary(array_problem(x, y, "binomial", "log"), fit.estimate)


@pytest.mark.parametrize(("scale", "shift"), [(1e-200, 0), (1e200, 0), (1e4, 1.7e12), (1, 2020)])
def test_units_and_origins_do_not_matter(scale, shift):
    x, y = logistic(500, 2)
    x = (x * 64).round() / 64
    plain, moved = ef.fit_arrays(x, y, "binomial"), ef.fit_arrays(x * scale + shift, y, "binomial")
    np.testing.assert_allclose(moved.estimate[1:] * scale, plain.estimate[1:], rtol=1e-7)
    np.testing.assert_allclose(moved.std_error[1:] * scale, plain.std_error[1:], rtol=1e-7)
    assert not moved.warnings


def test_high_powers_match_exact_arithmetic():
    x = np.arange(30, 60)
    y = np.random.default_rng(1).integers(0, 100, len(x))
    rows = [
        [Fraction(int(v)) ** k for k in range(9)] + [Fraction(int(t))]
        for v, t in zip(x, y, strict=True)
    ]
    normal = np.array(rows).T[:-1] @ np.array(rows)
    for k in range(9):
        normal[k] /= normal[k, k]
        normal -= np.outer(normal[:, k] * (np.arange(9) != k), normal[k])
    fit = ef.fit("y ~ poly(x, 8, raw = TRUE)", {"x": x, "y": y})
    np.testing.assert_allclose(fit.estimate, normal[:, -1].astype(float), rtol=1e-5)


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_a_far_outlier_keeps_its_true_deviance(link):
    x, y = np.r_[np.repeat([-1.0, 1.0], 2), 1000], np.array([0, 1, 0, 1, 0])
    counts = np.array([9e6, 1e6, 1e6, 9e6, 1])
    fit = ef.fit_arrays(x, y, "binomial", link=link, frequency=counts)
    eta = (2 * y - 1) * (fit.estimate[0] + fit.estimate[1] * x)
    log_cdf = {"logit": special.log_expit, "probit": special.log_ndtr}[link]
    assert eta[-1] < -700
    assert fit.deviance == pytest.approx(-2 * counts @ log_cdf(eta), rel=1e-12)


@pytest.mark.parametrize("formula", ["y ~ state + county", "y ~ county + state"])
def test_the_later_column_is_aliased_also_beside_a_large_factor(formula):
    rng = np.random.default_rng(2)
    county = np.arange(900) % 90
    data = {"county": [f"c{k:02}" for k in county], "state": [f"s{k // 30}" for k in county]}
    data["y"] = rng.poisson(5, 900)
    fit = ef.fit(formula, data, "poisson")
    aliased = [term for term, value in zip(fit.terms, fit.estimate, strict=True) if np.isnan(value)]
    assert aliased == (
        ["county[c59]", "county[c89]"] if formula.endswith("county") else ["state[s1]", "state[s2]"]
    )
    means = np.bincount(county, data["y"]) / 10
    np.testing.assert_allclose(fit.predict(data), means[county], rtol=1e-9)
    assert np.isnan(fit.predict({"county": ["c00"], "state": ["s1"]})).all()


def test_thousands_of_small_levels_each_reach_their_own_mean():
    rng = np.random.default_rng(3)
    g = rng.integers(0, 8000, 30_000)
    data = {"g": g, "y": rng.poisson(rng.lognormal(0, 1, 8000)[g])}
    fit = ef.fit("y ~ factor(g)", data, "poisson")
    means = np.bincount(g, data["y"]) / np.bincount(g).clip(1)
    np.testing.assert_allclose(fit.predict(data), means[g], rtol=1e-9)


@pytest.mark.parametrize("seed", [0, 1])
def test_two_factors_with_half_their_levels_empty_still_converge(seed):
    rng = np.random.default_rng(seed)
    shares = rng.uniform(0.1, 2, 900)
    (g, h), x = rng.choice(900, (2, 5400), p=shares / shares.sum()), rng.normal(size=5400)
    effects = rng.normal(0, 0.3, (2, 900))
    y = rng.poisson(np.exp(-2 + 0.3 * x + effects[0, g] + effects[1, h]))
    data = {"y": y, "x": x, "g": g, "h": h}
    residual = y - ef.fit("y ~ x + factor(g) + factor(h)", data, "poisson").predict(data)
    scores = np.r_[np.bincount(g, residual), np.bincount(h, residual), residual @ x]
    assert np.abs(scores).max() < 1e-8


def test_a_cell_stays_open_among_thousands_of_separated_ones():
    g, h = np.indices((60, 60)).reshape(2, -1)
    # Level 60 of h was seen once, with an event at the highest g. That says nothing of a lower g.
    data = {"g": np.r_[g, 59], "h": np.r_[h, 60], "y": np.r_[g + h >= 60, True]}
    fit = ef.fit("y ~ factor(g) + factor(h)", data, "binomial")
    new = {"g": [0, 30, 59], "h": [60, 60, 60]}
    np.testing.assert_array_equal(fit.predict(new), [np.nan, np.nan, 1])


def test_under_separation_new_rows_get_their_limit_or_none():
    rng = np.random.default_rng(4)
    x, new = rng.standard_normal((25, 3)), rng.standard_normal((200, 3))
    y = x.sum(axis=1) > 0
    signed = np.column_stack([np.ones(25), x]) * (2 * y - 1)[:, None]
    expected = [limit_of(np.r_[1, row], signed, signed[:0]) for row in new]
    assert np.isnan(expected).any()
    np.testing.assert_array_equal(
        ef.fit_arrays(x, y, "binomial").predict(new, intervals=True).link, expected
    )


@pytest.mark.parametrize(
    "x", [1.7e12 + 250.0 * np.arange(1000), np.random.default_rng(5).random((20_000, 4))]
)
def test_complete_separation_predicts_its_own_rows(x):
    total = x.reshape(len(x), -1).sum(axis=1)
    y = total > np.median(total)
    fit = pickle.loads(pickle.dumps(ef.fit_arrays(x, y, "binomial")))
    assert (fit.estimate[0], *set(fit.estimate[1:]), fit.deviance) == (-np.inf, np.inf, 0)
    np.testing.assert_array_equal(fit.predict(x), y)


def test_a_likelihood_with_no_maximum_is_not_called_converged():
    data = {"y": [3, 4, -2, 1], "g": ["a", "a", "b", "b"]}  # a positive mean cannot reach b's
    with pytest.raises(ef.NoAnswerError, match=r"g\[b\]"):
        ef.fit("y ~ g", data, link="log")
    with pytest.raises(ef.NoAnswerError, match="valid mean"):
        ef.fit("y ~ 0 + x", {"y": [1, 2, 3], "x": [-1, 1, 2]}, "poisson", link="identity")


@pytest.mark.parametrize(
    "family", ["gaussian", "binomial", "poisson", "gamma", "invgauss", "quasipoisson"]
)
def test_a_frequency_repeats_its_row(family):
    problem = random_problem(1, (family.removeprefix("quasi"), "log"), rows=80)
    data = problem.data | {"f": np.arange(80) % 4}
    repeated = {name: np.repeat(column, data["f"]) for name, column in data.items()}
    formula = "y ~ ns(x0, 3) + g + scale(x0):g"
    short, long = (
        ef.fit(formula, data, family, weights="w", frequency="f"),
        ef.fit(formula, repeated, family, weights="w"),
    )
    for name in ["n", "df_residual", "deviance", "null_deviance", "bic", "estimate", "std_error"]:
        np.testing.assert_allclose(getattr(short, name), getattr(long, name), rtol=1e-6)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "gamma", "invgauss"])
def test_the_log_likelihood_is_that_of_scipys_distributions(family):
    problem = random_problem(3, (family, "logit" if family == "binomial" else "log"), rows=80)
    fit = solve(problem)
    y, w, mean = problem.data["y"], problem.data["w"], fit.predict(problem.data)
    phi = fit.deviance / (len(y) if family == "gaussian" else w.sum())
    expected = {
        "gaussian": lambda: stats.norm.logpdf(y, mean, np.sqrt(phi / w)),
        "binomial": lambda: stats.binom.logpmf((y * w).round(), w, mean),
        "poisson": lambda: w * stats.poisson.logpmf(y, mean),
        "gamma": lambda: w * stats.gamma.logpdf(y, 1 / phi, scale=mean * phi),
        "invgauss": lambda: w * stats.invgauss.logpdf(y, mean * phi, scale=1 / phi),
    }[family]()
    assert fit.log_likelihood == pytest.approx(expected.sum(), rel=1e-10)


def test_the_covariance_and_intervals_follow_from_the_information():
    problem = random_problem(0, ("gaussian", "identity"), rows=80)
    fit = solve(problem)
    covariance = fit.dispersion * np.linalg.inv(problem.x.T * problem.data["w"] @ problem.x)
    np.testing.assert_allclose(fit.covariance, covariance, rtol=1e-8)
    table = fit.predict(problem.data, intervals=True)
    reach = stats.t.ppf(0.975, fit.df_residual) * np.sqrt(
        (problem.x @ covariance * problem.x).sum(axis=1)
    )
    np.testing.assert_allclose(table.conf_high, problem.x @ fit.estimate + reach, rtol=1e-8)
    p_values = 2 * stats.t.sf(abs(fit.estimate / fit.std_error), fit.df_residual)
    np.testing.assert_allclose(fit.coefficients["p_value"], p_values, rtol=1e-10)


@pytest.mark.parametrize(
    ("y", "link"),
    [
        ([-5, -6, -7, 1, 2, 3], "log"),
        ([1, 2, 3, -1, 0, 1], "log"),
        ([1, 2, 3, -1, 0, 1], "inverse"),
    ],
)
def test_a_gaussian_mean_that_the_link_cannot_reach_has_no_answer(y, link):
    with pytest.raises(ef.NoAnswerError, match="maximum"):
        ef.fit("y ~ g", {"y": y, "g": list("aaabbb")}, link=link)


def test_the_inverse_link_takes_means_of_both_signs():
    fit = ef.fit("y ~ 0 + g", {"y": [10, 11, 12, -1, -2, -3], "g": list("aaabbb")}, link="inverse")
    np.testing.assert_allclose(fit.estimate, [1 / 11, -1 / 2])


@pytest.mark.parametrize(("far", "weight"), [(1e200, 0), (1e12, 1)])
def test_a_far_row_that_has_no_say_changes_nothing(far, weight):
    x, y = logistic(200, 1)
    plain = ef.fit_arrays(x, y, "binomial")
    x, weights = np.append(x, far * np.sign(plain.estimate[1])), np.append(np.ones(200), weight)
    fit = ef.fit_arrays(x, np.append(y, 1), "binomial", weights=weights)
    np.testing.assert_allclose(
        [fit.estimate, fit.std_error], [plain.estimate, plain.std_error], rtol=1e-6
    )


def test_a_misleading_subsample_is_abandoned():
    x, y = logistic(90_000, 12)
    x[np.arange(90_000) // 64 % 8 == 0, 0] *= 1e-4
    fit = ef.fit_arrays(x, y, "binomial", link="cloglog")
    check_interior(array_problem(x, y, "binomial", "cloglog"), fit, fit.estimate)


@pytest.mark.parametrize(
    ("formula", "family"), [("cbind(a, b) ~ 1", "binomial"), ("I(a / 1e4) ~ 1", "poisson")]
)
def test_fractional_counts_have_no_likelihood(formula, family):
    fit = ef.fit(formula, {"a": [0.5, 0, 2.5, 0], "b": [0, 1.5, 0, 0.3]}, family)
    assert (codes(fit), math.isnan(fit.aic)) == ({"non_integer"}, True)
