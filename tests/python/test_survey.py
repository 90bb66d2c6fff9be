"""Survey errors and profile intervals, beside plain NumPy and SciPy."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse, special, stats

import expfam as ef

# For each canonical link: the mean, the variance, and a draw.
MODELS = {
    "gaussian": (lambda e: e, np.ones_like, lambda r, m: r.normal(m)),
    "binomial": (special.expit, lambda m: m * (1 - m), lambda r, m: r.binomial(1, m)),
    "poisson": (np.exp, lambda m: m, lambda r, m: r.poisson(m)),
}


def survey(family, rows=400):
    rng = np.random.default_rng(1)
    mean, _, draw = MODELS[family]
    x, z = rng.normal(size=(2, rows))
    s, c = rng.integers(0, 5, rows), rng.integers(0, 6, rows)
    y = draw(rng, mean(0.2 + 0.5 * x + 0.1 * c - 0.1 * s)).astype(float)
    return {"y": y, "x": x, "z": z, "s": s, "c": c, "w": rng.uniform(10, 500, rows)}


def linearised(family, data, used, estimate, strata, cluster):
    """The covariance and its degrees of freedom. Rows that are not used have scores of 0."""
    mean, variance, _ = MODELS[family]
    rows = len(used)
    x = np.nan_to_num(np.c_[np.ones(rows), data["x"], data["z"]])
    w, fitted = data["w"] * used, mean(x @ estimate)
    bread = np.linalg.inv(x.T * (w * variance(fitted)) @ x)
    effects = x * (w * (np.nan_to_num(data["y"]) - fitted))[:, None] @ bread
    assert_allclose(effects.sum(axis=0), 0, atol=1e-7)
    s, c = data.get(strata, np.zeros(rows)), data.get(cluster, np.arange(rows))
    covariance = 0
    for stratum in np.unique(s):
        inside = s == stratum
        totals = np.zeros((c.max() + 1, 3))
        np.add.at(totals, c[inside], effects[inside])
        totals = totals[np.unique(c[inside])]
        covariance += len(totals) * np.cov(totals.T)
    return covariance, len(set(zip(s[used], c[used], strict=True))) - len(set(s[used])) - 2


@pytest.mark.parametrize("family", MODELS)
@pytest.mark.parametrize("strata", [None, "s"])
@pytest.mark.parametrize("cluster", [None, "c"])
@pytest.mark.parametrize(
    ("part", "rows"), [("all", 400), ("where", 400), ("missing", 400), ("where", 20_000)]
)
def test_survey_errors(family, strata, cluster, part, rows):
    data, where, used = survey(family, rows), None, np.ones(rows, bool)
    if part == "where":
        where, used = (
            "z > -0.5 & c != 2 & s != 1",
            (data["z"] > -0.5) & (data["c"] != 2) & (data["s"] != 1),
        )
    if part == "missing":
        data["x"][::7] = data["y"][data["c"] == 3] = np.nan
        used = ~np.isnan(data["x"] + data["y"])
    design = {"sampling_weights": "w", "strata": strata, "cluster": cluster}
    fit = ef.fit("y ~ x + z", data, family, where=where, **design)
    covariance, df = linearised(family, data, used, fit.estimate, strata, cluster)
    assert_allclose(fit.covariance, covariance, atol=1e-5 * covariance.diagonal().min())
    assert (fit.n, fit.df_residual) == (used.sum(), df)
    table = fit.coefficients
    assert_allclose(table.p_value, 2 * stats.t.sf(abs(table.statistic), df), 1e-8, 1e-290)
    assert_allclose(table.conf_high, fit.estimate + stats.t.ppf(0.975, df) * fit.std_error)
    assert np.isnan([fit.log_likelihood, fit.aic]).all()


@pytest.mark.parametrize("layout", [np.array, sparse.csr_array])
def test_survey_from_arrays_and_from_a_file(layout, tmp_path):
    data = survey("poisson")
    data["x"][::9] = np.nan
    x = np.c_[data["x"], data["z"]]
    design = {"sampling_weights": data["w"], "strata": data["s"], "cluster": data["c"]}
    fit = ef.fit_arrays(layout(x), data["y"], "poisson", **design)
    covariance, df = linearised("poisson", data, ~np.isnan(data["x"]), fit.estimate, "s", "c")
    fit.save(tmp_path / "model.json")
    at_zero = ef.load(tmp_path / "model.json").predict(np.zeros((1, 2)), intervals=True)
    high = fit.estimate[0] + stats.t.ppf(0.975, df) * np.sqrt(covariance[0, 0])
    assert_allclose(at_zero.conf_high, np.exp(high), rtol=1e-5)


@np.errstate(all="ignore")
def least(objective, start, held=None, value=None):
    def inner(free):
        return objective(free if held is None else np.insert(free, held, value))

    start = start if held is None else np.delete(start, held)
    # Firth's objective has several minima.
    starts = [start * factor for factor in (1, 2, 4) if np.isfinite(inner(start * factor))]
    return min(
        optimize.minimize(inner, one, options={"gtol": 1e-6}).fun for one in starts or [start]
    )


def assert_ends(fit, objective, rise, start=None):
    """`objective` is -2 times the log-likelihood."""
    start = fit.estimate if start is None else start
    bottom, table = least(objective, start), fit.coefficients
    assert (table.conf_low <= fit.estimate).all()
    assert (table.conf_high >= fit.estimate).all()
    for j, ends in enumerate(zip(table.conf_low, table.conf_high, strict=True)):
        for end in ends:
            if not (np.isinf(end) and end == fit.estimate[j]):
                assert least(objective, start, j, end) - bottom == pytest.approx(rise, rel=1e-3)


def small(rows=30):
    rng = np.random.default_rng(3)
    x = np.c_[np.ones(rows), rng.normal(size=(rows, 2))]
    return x, x @ [0.3, 0.6, -0.3], rng


def logistic(y, eta):
    return 2 * np.sum(np.logaddexp(0, eta) - y * eta)


# For each: a draw, and the deviance.
DEVIANCES = {
    "binomial": (lambda r, e: r.binomial(1, special.expit(e)), logistic),
    "poisson": (lambda r, e: r.poisson(np.exp(e)), lambda y, e: 2 * np.sum(np.exp(e) - y * e)),
    "gamma": (lambda r, e: r.gamma(2, np.exp(e)), lambda y, e: 2 * np.sum(y / np.exp(e) + e)),
    "gaussian": (lambda r, e: r.normal(np.exp(e + 1)), lambda y, e: np.sum((y - np.exp(e)) ** 2)),
}


@pytest.mark.parametrize("family", DEVIANCES)
@pytest.mark.parametrize("level", [0.8, 0.99])
def test_profile_ends(family, level):
    x, eta, rng = small()
    draw, deviance = DEVIANCES[family]
    y, offset = draw(rng, eta), rng.normal(0, 0.2, len(x))
    options = {"link": None if family == "binomial" else "log", "offset": offset, "level": level}
    fit = ef.fit_arrays(x[:, 1:], y, family, intervals="profile", **options)
    law = stats.t(27) if family in ("gamma", "gaussian") else stats.norm
    rise = fit.dispersion * law.ppf((1 + level) / 2) ** 2
    assert_ends(fit, lambda b: deviance(y, x @ b + offset), rise)


@pytest.mark.parametrize("separated", [False, True])
def test_profile_of_firths_method(separated):
    x, eta, rng = small()
    y = (eta > 0.3) * 1.0 if separated else rng.binomial(1, special.expit(eta))

    def objective(b):
        variance = special.expit(x @ b) * special.expit(-x @ b)
        return logistic(y, x @ b) - np.linalg.slogdet(x.T * variance @ x)[1]

    fit = ef.fit_arrays(x[:, 1:], y, "binomial", method="firth", intervals="profile")
    assert_ends(fit, objective, stats.chi2.ppf(0.95, 1))


def test_profile_of_firths_method_in_a_saturated_model():
    data = {"y": [0, 1, 1, 0, 0], "g": list("aaabb")}
    table = ef.fit("y ~ g", data, "binomial", method="firth", intervals="profile").coefficients
    # The first group has 2.5 successes in 4 trials.
    ends = np.array([table.conf_low[0], table.conf_high[0], np.log(2.5 / 1.5)])
    values = 2 * (4 * np.logaddexp(0, ends) - 2.5 * ends)
    assert_allclose(values[:2] - values[2], stats.chi2.ppf(0.95, 1), 1e-3)


def test_a_profile_that_levels_off_has_an_infinite_end():
    y = np.array([0.1, 0.2, 9, 0.3])
    fit = ef.fit("y ~ 1", {"y": y}, "invgauss", link="log", intervals="profile")
    assert np.sum(1 / y) - fit.deviance < fit.dispersion * stats.t.ppf(0.975, 3) ** 2
    assert fit.coefficients.conf_high[0] == np.inf


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_profile_under_separation(family):
    x, eta, rng = small()
    draw, deviance = DEVIANCES[family]
    x[:, 2] = np.arange(len(x)) < 5
    y = draw(rng, eta) * (1 - x[:, 2])
    fit = ef.fit_arrays(x[:, 1:], y, family, intervals="profile")
    assert fit.coefficients.conf_low[2] == -np.inf
    assert_ends(fit, lambda b: deviance(y, x @ b), stats.chi2.ppf(0.95, 1), np.r_[0, 0, -30.0])


@pytest.mark.parametrize("family", ["beta", "negbinomial", "multinomial"])
def test_profile_with_further_parameters(family):
    x, eta, rng = small(60)
    y = {
        "beta": rng.beta(6 * special.expit(eta), 6 * special.expit(-eta)),
        "negbinomial": rng.poisson(rng.gamma(1, np.exp(eta + 1))),
        "multinomial": np.digitize(rng.logistic(eta), [-0.5, 1]),
    }[family]

    def objective(b):
        if family == "multinomial":
            logs = special.log_softmax(np.c_[0 * y, x @ b.reshape(2, 3).T], axis=1)
            return -2 * logs[np.arange(len(y)), y].sum()
        shape, e = np.exp(b[-1]), x @ b[:3]
        if family == "beta":
            return (
                -2 * stats.beta.logpdf(y, shape * special.expit(e), shape * special.expit(-e)).sum()
            )
        theta = fit.theta  # held, as in R
        return -2 * stats.nbinom.logpmf(y, theta, theta / (theta + np.exp(e))).sum()

    fit = ef.fit_arrays(x[:, 1:], y, family, intervals="profile")
    start = np.r_[fit.estimate, 1] if family == "beta" else fit.estimate
    assert_ends(fit, objective, stats.chi2.ppf(0.95, 1), start)


def test_profile_of_a_linear_model_is_walds():
    x, eta, rng = small()
    x = np.c_[x[:, 1] * 1e4 + 1.7e9, x[:, 2], 2 * x[:, 2]]
    y = rng.normal(eta)
    wald, profile = (
        ef.fit_arrays(x, y, intervals=kind).coefficients for kind in ("wald", "profile")
    )
    assert_allclose([profile.conf_low, profile.conf_high], [wald.conf_low, wald.conf_high], 1e-5)


TABLE = b"y,w,s,lone\n1,10,a,a\n3,20,a,a\n2,10,a,a\n6,30,b,a\n5,10,b,a\n9,20,b,b\n"


def test_command(run):
    options = ["--sampling-weights", "w", "--strata", "s", "--json"]
    result = json.loads(run("fit", "-", "y ~ 1", *options, stdin=TABLE)[0])
    y, w = np.array([[1, 3, 2, 6, 5, 9], [0.1, 0.2, 0.1, 0.3, 0.1, 0.2]])
    error = np.sqrt(3 * (w * (y - w @ y)).reshape(2, 3).var(axis=1, ddof=1).sum())
    row = result["coefficients"][0]
    assert_allclose([row["estimate"], row["std_error"], result["df_residual"]], [w @ y, error, 4])


@pytest.mark.parametrize(
    ("options", "word"),
    [
        ("--strata s", "weights"),
        ("--sampling-weights w --strata lone", "only one"),
        ("--sampling-weights w --weights w", "weights"),
        ("--sampling-weights w --intervals profile", "profile"),
        ("--intervals exact", "profile"),
    ],
)
def test_bad_options(run, options, word):
    assert word in run("fit", "-", "y ~ 1", *options.split(), stdin=TABLE, status=2)[1]
