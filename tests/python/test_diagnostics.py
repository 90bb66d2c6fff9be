"""Residuals, influence, overdispersion, marginal effects and scores, beside plain NumPy."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import LINKS
from scipy import special, stats

import expfam as ef

# For each: the link, the variance, the unit deviance, and a draw from the mean.
MODELS = {
    "gaussian": ("identity", np.ones_like, lambda y, m: (y - m) ** 2, lambda r, m: r.normal(m)),
    "binomial": (
        "probit",
        lambda m: m * (1 - m),
        lambda y, m: 2 * (special.kl_div(y, m) + special.kl_div(1 - y, 1 - m)),
        lambda r, m: r.binomial(1, m),
    ),
    "poisson": (
        "log",
        lambda m: m,
        lambda y, m: 2 * special.kl_div(y, m),
        lambda r, m: r.poisson(m),
    ),
    "gamma": (
        "log",
        np.square,
        lambda y, m: 2 * (y / m - 1 - np.log(y / m)),
        lambda r, m: r.gamma(2, m),
    ),
    "negbinomial(theta=2)": (
        "log",
        lambda m: m + m**2 / 2,
        lambda y, m: 2 * (special.rel_entr(y, m) - special.rel_entr(y + 2, m + 2)),
        lambda r, m: r.poisson(r.gamma(2, m / 2)),
    ),
    "tweedie(power=1.5)": (
        "log",
        lambda m: m**1.5,
        lambda y, m: 4 * (y**0.5 - m**0.5) ** 2 / m**0.5,
        lambda r, m: r.gamma(r.poisson(m)),
    ),
}
FORMULA = "y ~ x + log(z) + factor(g) + x:factor(g) + offset(o)"


def design_of(data):
    dummies = np.eye(3)[data["g"]][:, 1:]
    x = data["x"][:, None]
    return np.c_[np.ones(len(x)), x, np.log(data["z"]), dummies, x * dummies]


def sample(family, rows=200, seed=0):
    rng = np.random.default_rng(seed)
    data = {
        "x": rng.normal(size=rows),
        "z": rng.uniform(0.1, 4, rows),
        "o": rng.normal(0, 0.2, rows),
    }
    data |= {name: rng.integers(low, low + 3, rows) for name, low in [("g", 0), ("w", 1), ("f", 1)]}
    eta = design_of(data) @ [0.1, 0.4, 0.2, -0.3, 0.2, 0.1, -0.2] + data["o"]
    if family == "multinomial":
        return data | {"y": np.digitize(rng.logistic(eta), [-0.5, 1])}
    link, _, _, draw = MODELS[family]
    return data | {"y": draw(rng, LINKS[link](eta)[0]).astype(float)}


def fitted(family, data, **options):
    if family == "multinomial":
        return ef.fit(FORMULA.removesuffix(" + offset(o)"), data, family, **options)
    return ef.fit(FORMULA, data, family, link=MODELS[family][0], **options)


def means(family, data, estimate):
    if family == "multinomial":
        return special.softmax(np.c_[0 * data["x"], design_of(data) @ estimate.reshape(2, -1).T], 1)
    return LINKS[MODELS[family][0]](design_of(data) @ estimate + data["o"])[0]


@pytest.mark.parametrize("family", MODELS)
@pytest.mark.parametrize(("rows", "vcov"), [(200, None), (200, "hc1"), (20_000, None)])
def test_residuals_and_influence(family, rows, vcov):
    data = sample(family, rows)
    data["x"][::11] = np.nan
    fit = fitted(
        family, data, weights="w", frequency="f", where="z > 0.3", vcov=vcov, diagnostics=True
    )
    used = ~np.isnan(data["x"]) & (data["z"] > 0.3)
    data = {name: column[used] for name, column in data.items()}
    link, variance, deviance, _ = MODELS[family]
    x, y, w = design_of(data), data["y"], data["w"]
    mean, _, slope = LINKS[link](x @ fit.estimate + data["o"])
    information = w * slope**2 / variance(mean)
    hat = information * np.sum(x @ np.linalg.inv(x.T * (information * data["f"]) @ x) * x, axis=1)
    pearson = (y - mean) * np.sqrt(w / variance(mean))
    signed = np.sign(y - mean) * np.sqrt(w * abs(deviance(y, mean)))
    expected = {
        "fitted": mean,
        "response": y - mean,
        "pearson": pearson,
        "deviance": signed,
        "leverage": hat,
        "standardised": signed / np.sqrt(fit.dispersion * (1 - hat)),
        "cooks_distance": (pearson / (1 - hat)) ** 2 * hat / (7 * fit.dispersion),
    }
    for name, values in expected.items():
        assert_allclose(fit.diagnostics[name][used], values, 2e-5, 1e-9, err_msg=name)
        assert np.isnan(fit.diagnostics[name][~used]).all()


def test_multinomial_diagnostics():
    data = sample("multinomial")
    fit = fitted("multinomial", data, diagnostics=True)
    own = means("multinomial", data, fit.estimate)[np.arange(200), data["y"]]
    assert_allclose(fit.diagnostics.fitted, own)
    assert_allclose(fit.diagnostics.deviance**2, -2 * np.log(own))
    assert fit.diagnostics.leverage.sum() == pytest.approx(7, rel=1e-5)


def test_two_classes_have_the_influence_of_a_binomial():
    data = sample("binomial")
    one, two = (
        ef.fit("y ~ x + z", data, family, diagnostics=True).diagnostics
        for family in ("binomial", "multinomial")
    )
    assert_allclose([two.leverage, two.cooks_distance], [one.leverage, one.cooks_distance], 1e-5)


def test_rows_that_are_fitted_exactly():
    data = {"y": [1, 4, 2, 0, 0, 7], "g": list("aaabbc")}
    found = ef.fit("y ~ g", data, "poisson", diagnostics=True).diagnostics
    assert_allclose(found.leverage, [1 / 3] * 3 + [0, 0, 1], atol=1e-6)
    assert_allclose([found.pearson[3:5], found.deviance[3:5], found.fitted[3:5]], 0)
    assert np.isnan([found.standardised[5], found.cooks_distance[5]]).all()


@pytest.mark.parametrize("seed", range(5))
def test_overdispersion(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(500, 1))
    mean = np.exp(1 + x[:, 0] / 2)

    def warns(y, family="poisson", **options):
        fit = ef.fit_arrays(x, y, family, **options)
        return "overdispersion" in [warning.code for warning in fit.warnings]

    wide, trials = rng.poisson(rng.gamma(2, mean / 2)), np.full(500, 20)
    assert warns(wide)
    assert warns(rng.binomial(20, rng.beta(2, 2, 500)) / 20, "binomial", weights=trials)
    assert not warns(wide, vcov="hc0")
    assert not warns(wide, "quasipoisson")
    assert not warns(rng.poisson(mean))
    assert not warns(rng.poisson(np.exp(-4 + 2 * x[:, 0])))
    assert not warns(rng.binomial(1, 0.3, 500), "binomial", weights=trials)


@pytest.mark.parametrize("family", [*MODELS, "multinomial"])
@pytest.mark.parametrize("vcov", [None, "hc0"])
def test_margins(family, vcov):
    data = sample(family)
    fit = fitted(family, data, weights="w", frequency="f", vcov=vcov)
    shares = data["w"] * data["f"] / (data["w"] @ data["f"])

    def effects(b):
        def at(**changes):
            return shares @ means(family, data | changes, b)

        slopes = [(at(**{v: data[v] + 1e-4}) - at(**{v: data[v] - 1e-4})) / 2e-4 for v in "xz"]
        levels = [at(g=np.full(200, k)) - at(g=np.full(200, 0)) for k in (1, 2)]
        return np.ravel(slopes + levels)

    steps = 1e-4 * np.eye(len(fit.estimate))
    jacobian = (
        np.array([effects(fit.estimate + h) - effects(fit.estimate - h) for h in steps]) / 2e-4
    )
    found = fit.margins(data)
    assert list(dict.fromkeys(found.term)) == ["x", "z", "g[1]", "g[2]"]
    assert_allclose(found.estimate, effects(fit.estimate), 1e-5, 1e-8)
    assert_allclose(found.std_error**2, np.diag(jacobian.T @ fit.covariance @ jacobian), 1e-4)


@pytest.mark.parametrize(
    ("family", "link"),
    [("binomial", link) for link in ("logit", "probit", "cauchit", "cloglog")]
    + [("gamma", link) for link in ("identity", "log", "inverse")]
    + [("poisson", "sqrt"), ("invgauss", "inverse-square")],
)
def test_a_plain_column_has_the_margin_of_a_function_that_leaves_it_alone(family, link):
    rng = np.random.default_rng(0)
    n = 70_000  # more than one thread's share
    data = {name: rng.random(n) for name in ("x", "z", "u", "v")} | {"g": rng.choice(["a", "b"], n)}
    mean = 0.3 + 0.2 * data["x"] + 0.1 * data["z"] * data["u"]
    data["y"] = rng.binomial(1, mean) + (family != "binomial")
    rest = "g + z * u + v + offset(v / 100)"
    plain, wrapped = (
        ef.fit(f"y ~ {x} + {rest}", data, family, link=link).margins(data) for x in ("x", "I(x)")
    )
    assert list(plain.term) == list(wrapped.term)
    assert_allclose([plain.estimate, plain.std_error], [wrapped.estimate, wrapped.std_error], 1e-6)


@pytest.mark.parametrize("scale", [1, 1e5, 1e6])
def test_margin_of_a_skewed_amount_with_zeros(scale):
    rng = np.random.default_rng(0)
    amount = rng.exponential(scale, 200) * (rng.random(200) < 0.8)
    data = {"amount": amount, "y": rng.normal(np.log1p(amount))}
    fit = ef.fit("y ~ log1p(amount)", data)
    assert_allclose(fit.margins(data).estimate, [np.mean(fit.estimate[1] / (1 + amount))], 1e-5)


def test_a_jump_has_no_margin():
    data = sample("gaussian")
    fit = ef.fit("y ~ x + I(z > 2)", data)
    with pytest.warns(ef.ExpfamWarning, match="no marginal effect"):
        found = fit.margins(data)
    assert_allclose([found.estimate, found.std_error], [fit.estimate[1:2], fit.std_error[1:2]])


def concordance(rank, events, others):
    return events @ (np.sign(rank[:, None] - rank) + 1) @ others / (2 * events.sum() * others.sum())


@pytest.mark.parametrize("family", MODELS)
def test_score(family):
    fit = fitted(family, sample(family), weights="w", frequency="f")
    data = sample(family, seed=1)
    data["x"], data["z"] = data["x"].round(), np.ceil(data["z"])
    link, _, deviance, _ = MODELS[family]
    y, w, mean = data["y"], data["w"] * data["f"], means(family, data, fit.estimate)
    found = fit.score(data, by="g")
    assert found.n == data["f"].sum()
    assert found.deviance == pytest.approx(w @ deviance(y, mean))
    assert found.mean_deviance == pytest.approx(found.deviance / w.sum())
    assert_allclose(found.groups.actual, np.bincount(data["g"], w * y))
    assert_allclose(found.groups.expected, np.bincount(data["g"], w * mean))
    if family == "binomial":
        assert found.auc == pytest.approx(concordance(mean, w * y, w * (1 - y)))
    if link == "log":
        exposure = np.exp(data["o"])
        rank = (mean / exposure).round(10)
        assert found.gini == pytest.approx(2 * concordance(rank, w * y, w * exposure) - 1)
        null = exposure * (w @ y) / (w @ exposure)
        assert found.null_deviance == pytest.approx(w @ deviance(y, null))
        deciles = fit.score(data).groups
        assert deciles.exposure.sum() == pytest.approx(w @ exposure)
        assert (np.diff(deciles.expected / deciles.exposure) > 0).all()


def test_score_of_classes():
    fit, data = fitted("multinomial", sample("multinomial")), sample("multinomial", seed=1)
    chances, own = means("multinomial", data, fit.estimate), np.eye(3)[data["y"]]
    found = fit.score(data)
    assert found.deviance == pytest.approx(-2 * np.sum(own * np.log(chances)))
    assert found.null_deviance == pytest.approx(400 * stats.entropy(own.sum(axis=0)))
    areas = [concordance(p, y, 1 - y) for p, y in zip(chances.T, own.T, strict=True)]
    assert found.auc == pytest.approx(np.mean(areas))


def test_command(run, tmp_path):
    (tmp_path / "a.csv").write_text("y,x\n1,1\n3,2\n2,NA\n6,4\n5,5\n9,6\n")
    (tmp_path / "b.csv").write_text("x\n1\n")
    options = ["--diagnostics", "rows.csv", "--margins", "--save", "model.json", "--json"]
    fit = json.loads(run("fit", "a.csv", "y ~ x", "--family", "poisson", *options)[0])
    rows = np.genfromtxt(tmp_path / "rows.csv", delimiter=",", names=True)
    assert np.isnan(rows["fitted"]).tolist() == [False, False, True, False, False, False]
    assert np.nansum(rows["deviance"] ** 2) == pytest.approx(fit["deviance"])
    assert fit["margins"][0]["estimate"] == pytest.approx(4.8 * fit["coefficients"][1]["estimate"])
    found = json.loads(run("score", "model.json", "a.csv", "--json")[0])
    for name in ("n", "n_dropped", "deviance", "null_deviance"):
        assert found[name] == pytest.approx(fit[name])
    assert "y" in run("score", "model.json", "b.csv", status=2)[1]
    assert "region" in run("score", "model.json", "a.csv", "--by", "region", status=2)[1]
