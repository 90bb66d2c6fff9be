"""Negative binomial, Tweedie and beta regression against their likelihoods, written out plainly."""

import pickle
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import LINKS, separation
from scipy import optimize, sparse, special, stats

import expfam as ef

FAMILIES = ["negbinomial", "tweedie", "beta"]
SHAPES = {"negbinomial": "theta", "tweedie": "power", "beta": "precision"}


def codes(fit):
    return {warning.code for warning in fit.warnings}


def tweedie_log_density(y, mean, phi, power):
    """A Poisson number of gamma claims, summed over that number."""
    if power == 2:
        return stats.gamma.logpdf(y, 1 / phi, scale=phi * mean)
    rate, scale = mean ** (2 - power) / (phi * (2 - power)), phi * (power - 1) * mean ** (power - 1)
    likeliest = y ** (2 - power) / (phi * (2 - power))
    reach = int(9 * likeliest.max() ** 0.5) + 20
    k = np.maximum(1, np.floor(likeliest) - reach) + np.arange(2 * reach)[:, None]
    shape, z = k * (2 - power) / (power - 1), np.where(y > 0, y, 1)
    terms = k * np.log(rate) + shape * np.log(z / scale)
    terms -= special.gammaln(k + 1) + special.gammaln(shape)
    return np.where(y > 0, special.logsumexp(terms, axis=0) - z / scale - np.log(z), 0) - rate


@dataclass
class Model:
    family: str
    link: str
    formula: str
    data: dict
    x: np.ndarray

    def fit(self, shape=None, **options):
        family = self.family + (f"({SHAPES[self.family]}={float(shape)!r})" if shape else "")
        options |= {"link": self.link, "weights": "w", "frequency": "f"}
        return ef.fit(self.formula, self.data, family, **options)

    def means(self, estimate):
        return LINKS[self.link](self.x @ estimate + self.data["o"])

    def log_likelihood(self, estimate, shape):
        (y, w, f), (mean, rest, _) = (self.data[c] for c in "ywf"), self.means(estimate)
        if self.family == "beta":
            return (w * f) @ stats.beta.logpdf(y, mean * shape, rest * shape)
        if self.family == "negbinomial":
            if np.isinf(shape):
                return (w * f) @ stats.poisson.logpmf(y, mean)
            return (w * f) @ stats.nbinom.logpmf(y, shape, shape / (shape + mean))
        start = np.log(np.average(w * (y - mean) ** 2 / mean**shape, weights=f))
        return -optimize.minimize_scalar(
            lambda t: -f @ tweedie_log_density(y, mean, np.exp(t) / w, shape),
            (start - 0.2, start),
            tol=1e-6,
        ).fun

    def parts(self, estimate, shape, joint):
        """Each row's scores, and the inverse information. With `joint`, the shape comes last."""
        (y, w, f), (mean, rest, slope) = (self.data[c] for c in "ywf"), self.means(estimate)
        q, r = np.linalg.qr(self.x)
        last, cross, own = 0 * y, 0 * y, 1 + 0 * y
        if self.family == "beta":
            a, b = mean * shape, rest * shape
            up, down = np.log(y) - special.digamma(a), np.log1p(-y) - special.digamma(b)
            ta, tb = special.polygamma(1, [a, b])
            score, curvature = shape * slope * (up - down), (shape * slope) ** 2 * (ta + tb)
            if joint:
                last, cross = mean * up + rest * down + special.digamma(shape), a * ta - b * tb
                own = mean**2 * ta + rest**2 * tb - special.polygamma(1, shape)
        else:
            variance = mean**shape if self.family == "tweedie" else mean + mean**2 / shape
            score, curvature = (y - mean) * slope / variance, slope**2 / variance
            if joint and self.family == "negbinomial":
                miss = (y - mean) / (shape + mean)
                last = special.digamma(y + shape) - special.digamma(shape)
                last -= np.log1p(mean / shape) + miss
                own = special.polygamma(1, shape) - special.polygamma(1, y + shape)
                own -= (mean / shape + miss) / (shape + mean)
        side = (w * f * cross * slope) @ q
        information = np.block(
            [[q.T * (w * f * curvature) @ q, side[:, None]], [side, (w * f) @ own]]
        )
        back = np.eye(len(information))
        back[:-1, :-1] = np.linalg.inv(r)
        return w[:, None] * np.c_[q * score[:, None], last], np.linalg.inv(information), back


def random_design(rng, n):
    """The right side of a formula, its data and its matrix, and well-scaled columns like it."""
    levels = int(rng.integers(2, 4))
    g, z = rng.permutation(np.arange(n) % levels), rng.standard_normal((2, n))
    scale, shift = [(1, 0), (1e-6, 0), (1e6, 0), (5, 2020), (1e6, 1.7e9)][rng.integers(5)]
    data = {"a": z[0] * scale + shift, "b": z[1], "g": np.array(list("uvw"))[g]}
    data["w"] = rng.uniform(0.5, 3, n) if rng.random() < 0.4 else np.ones(n)
    data["f"] = rng.integers(1, 4, n) * 1.0 if rng.random() < 0.4 else np.ones(n)
    dummies, kind = np.eye(levels)[g], rng.integers(4)

    def matrix(a):
        return [
            np.c_[np.ones(n), a, z[1]],
            np.c_[np.ones(n), a, dummies[:, 1:]],
            np.c_[np.ones(n), a, dummies[:, 1:], a[:, None] * dummies[:, 1:]],
            np.c_[dummies, a],
        ][kind]

    return ["a + b", "a + g", "a * g", "0 + g + a"][kind], data, matrix(data["a"]), matrix(z[0])


def random_model(seed, family, rows=None, link=None):
    rng = np.random.default_rng(seed)
    links = {"negbinomial": "log log identity sqrt", "beta": "logit probit cloglog cauchit"}
    link = link or str(rng.choice(links.get(family, "log").split()))
    n = rows or int(rng.choice([50, 90]))
    terms, data, x, z = random_design(rng, n)
    data["o"] = rng.normal(0, 0.2, n) * (rng.random() < 0.4)
    signal = z @ rng.normal(0, 0.25, z.shape[1]) + data["o"]
    if family == "beta":
        mean, precision = special.expit(signal + rng.uniform(-1, 1)), 10 ** rng.uniform(0.7, 3)
        data["y"] = rng.beta(mean * precision, (1 - mean) * precision).clip(1e-12, 1 - 1e-12)
    elif family == "tweedie":
        claims = rng.poisson(np.exp(signal / 2) * data["w"] * rng.uniform(0.8, 2))
        data["y"] = rng.gamma(claims, np.exp(signal / 2) / data["w"]) * 10 ** rng.uniform(-3, 5)
    else:
        theta, mean = 10 ** rng.uniform(-0.3, 1.5), np.exp(signal + rng.uniform(1, 5))
        data["y"] = rng.poisson(rng.gamma(theta, mean / theta)) + 1.0 * (link != "log")
    return Model(family, link, f"y ~ {terms} + offset(o)", data, x)


def check(model, fit, estimated=True):
    shape, (y, w, f) = getattr(fit, SHAPES[model.family]), (model.data[c] for c in "ywf")
    joint = estimated and np.isfinite(shape) and model.family != "tweedie"
    scores, inverse, back = model.parts(fit.estimate, shape, joint)
    dispersion, columns = 1, model.x.shape[1]
    if model.family == "tweedie":
        mean = model.means(fit.estimate)[0]
        dispersion = (w * f) @ ((y - mean) ** 2 / mean**shape) / (f.sum() - columns)
    assert (f @ scores) @ inverse @ (f @ scores) < 1e-10 * dispersion
    errors = np.sqrt(dispersion * np.diag(back @ inverse @ back.T))
    assert_allclose(fit.std_error, errors[:-1], rtol=2e-6)
    if joint:
        assert fit.shape_std_error == pytest.approx(errors[-1], rel=1e-4)
    value = model.log_likelihood(fit.estimate, shape)
    count = columns + estimated + (model.family == "tweedie")
    assert fit.log_likelihood == pytest.approx(value, rel=1e-8, abs=1e-7)
    assert fit.aic == pytest.approx(2 * count - 2 * fit.log_likelihood)
    assert fit.bic == pytest.approx(np.log(f.sum()) * count - 2 * fit.log_likelihood)
    if estimated and model.family == "tweedie" and shape < 1.99:
        below, above = (model.log_likelihood(fit.estimate, shape + h) for h in (-5e-4, 5e-4))
        error = 5e-4 / np.sqrt(2 * value - below - above)
        assert abs(above - below) / 1e-3 * error < 2e-3
        assert fit.shape_std_error == pytest.approx(error, rel=5e-3)


@pytest.mark.parametrize(("family", "count"), [("negbinomial", 90), ("beta", 90), ("tweedie", 30)])
def test_random_models_solve_their_score_equations(family, count):
    for seed in range(count):
        model = random_model(seed, family)
        check(model, model.fit())
        held = {"negbinomial": [0.2, 3, 500], "tweedie": [1.3, 1.5, 1.9], "beta": [2, 30, 900]}
        check(model, model.fit(held[family][seed % 3]), estimated=False)


@pytest.mark.parametrize("family", FAMILIES)
def test_robust_errors(family):
    for seed in range(6):
        model = random_model(seed, family, 60)
        model.data |= {"f": np.ones(60), "c": np.arange(60) // 4}
        robust, clustered = model.fit(vcov="hc0"), model.fit(cluster="c")
        shape = getattr(robust, SHAPES[family])
        scores, inverse, back = model.parts(robust.estimate, shape, family == "beta")
        moves = (scores @ inverse @ back.T)[:, :-1]
        assert_allclose(robust.std_error, np.linalg.norm(moves, axis=0), rtol=1e-5)
        moves = moves.reshape(15, 4, -1).sum(axis=1) * (15 / 14) ** 0.5
        assert_allclose(clustered.std_error, np.linalg.norm(moves, axis=0), rtol=1e-5)


def test_counts_that_vary_little_are_poisson():
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((80, 2)), rng.binomial(6, 0.5, 80)
    fit, poisson = ef.fit_arrays(x, y, "negbinomial"), ef.fit_arrays(x, y, "poisson")
    assert (fit.theta, codes(fit)) == (np.inf, {"boundary"})
    assert pickle.loads(pickle.dumps(fit)).to_dict()["theta"] == "inf"
    assert_allclose([fit.estimate, fit.std_error], [poisson.estimate, poisson.std_error], atol=1e-7)
    assert fit.aic == pytest.approx(poisson.aic + 2)


def test_the_ends_of_the_power():
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((200, 2)), rng.lognormal(0, 1, 200)
    fit, gamma = ef.fit_arrays(x, y, "tweedie"), ef.fit_arrays(x, y, "gamma", link="log")
    assert (fit.power, codes(fit)) == (2, {"boundary"})
    assert_allclose([fit.estimate, fit.std_error], [gamma.estimate, gamma.std_error], atol=1e-7)
    for power, family in [(1, "quasipoisson"), (3, "invgauss")]:
        fit = ef.fit_arrays(x, y, f"tweedie(power={power})")
        same = ef.fit_arrays(x, y, family, link="log")
        assert_allclose([fit.estimate, fit.std_error], [same.estimate, same.std_error], atol=1e-6)
        assert fit.deviance == pytest.approx(same.deviance)
    with pytest.raises(ef.NoAnswerError, match="counts"):
        ef.fit_arrays(x, rng.poisson(1, 200), "tweedie")


@pytest.mark.parametrize("family", FAMILIES)
def test_an_aliased_column_changes_nothing(family):
    data = random_model(1, family).data
    plain = ef.fit("y ~ b + g", data, family)
    fit = ef.fit("y ~ b + I(3 * b - 1) + g", data, family)
    assert "aliased" in codes(fit)
    assert_allclose(fit.estimate, np.insert(plain.estimate, 2, np.nan), atol=1e-6)
    assert_allclose(fit.std_error, np.insert(plain.std_error, 2, np.nan), rtol=1e-5)
    assert fit.aic == pytest.approx(plain.aic)


@pytest.mark.parametrize("level", "uv")
@pytest.mark.parametrize("family", ["negbinomial", "tweedie"])
def test_a_level_of_zeros_is_separated(family, level):
    data = random_model(1, family, 120, "log").data
    gone = data["g"] == level
    data["y"][gone] = 0
    fit = ef.fit("y ~ b + g", data, family)
    x = np.c_[np.ones(120), data["b"], data["g"][:, None] == np.unique(data["g"])[1:]]
    limits = separation(x, -1.0 * (data["y"] == 0))[1]
    assert "separation" in codes(fit)
    assert_array_equal(np.where(np.isfinite(fit.estimate), 0, fit.estimate), limits)
    kept = {name: column[~gone] for name, column in data.items()}
    rest = ef.fit("y ~ b + g" if len(set(kept["g"])) > 1 else "y ~ b", kept, family)
    assert getattr(fit, SHAPES[family]) == pytest.approx(getattr(rest, SHAPES[family]), rel=1e-4)
    assert fit.log_likelihood == pytest.approx(rest.log_likelihood)
    assert_allclose(fit.predict(kept), rest.predict(kept), rtol=1e-4)
    assert not fit.predict(data)[gone].any()


@pytest.mark.parametrize("family", FAMILIES)
def test_a_saved_model_predicts_the_same(family, tmp_path):
    model = random_model(2, family)
    fit = model.fit()
    fit.save(tmp_path / "model.json")
    table = fit.predict(model.data, intervals=True)
    assert_allclose(table.prediction, model.means(fit.estimate)[0], rtol=1e-9)
    spread = np.sqrt(((model.x @ fit.covariance) * model.x).sum(axis=1))
    assert_allclose(table.link_std_error, spread, rtol=1e-6)
    for copy in ef.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fit)):
        assert copy.to_dict() == fit.to_dict()
        assert_array_equal(copy.predict(model.data, intervals=True).conf_low, table.conf_low)


@pytest.mark.parametrize("family", FAMILIES)
def test_anova_holds_the_shape_unless_it_is_a_precision(family):
    data = random_model(3, family).data
    full = ef.fit("y ~ b + g", data, family)
    held = (
        family
        if family == "beta"
        else f"{family}({SHAPES[family]}={full.to_dict()[SHAPES[family]]})"
    )
    deviances = [ef.fit(f"y ~ {terms}", data, held).deviance for terms in ("1", "b", "b + g")]
    terms = ef.anova("y ~ b + g", data, family).terms
    assert full.null_deviance == pytest.approx(deviances[0])
    assert_allclose(terms.deviance, -np.diff(deviances), rtol=1e-5)
    expected = stats.chi2.sf(terms.deviance, terms.df)
    if family == "tweedie":
        expected = stats.f.sf(
            terms.deviance / terms.df / full.dispersion, terms.df, full.df_residual
        )
    assert_allclose(terms.p_value, expected, rtol=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_arrays_dense_sparse_and_incomplete(family):
    model = random_model(4, family, link="logit" if family == "beta" else "log")
    x, (y, w, f, o) = model.x.copy(), (model.data[c] for c in "ywfo")
    options = {"weights": w, "frequency": f, "offset": o, "intercept": False}
    for matrix in x, np.asfortranarray(x), sparse.csr_array(x), sparse.csc_array(x):
        check(model, ef.fit_arrays(matrix, y, family, **options))
    x[3, 1] = np.nan
    fit = ef.fit_arrays(x, y, family, **options)
    model.data = {name: np.delete(column, 3) for name, column in model.data.items()}
    model.x = np.delete(x, 3, axis=0)
    assert "rows_dropped" in codes(fit)
    check(model, fit)


@pytest.mark.parametrize("family", FAMILIES)
def test_many_rows_on_any_number_of_threads(family):
    model = random_model(5, family, 500)
    small = model.fit()
    model.data = {name: np.tile(column, 300) for name, column in model.data.items()}
    fit = model.fit(threads=1)
    assert model.fit(threads=3).to_dict() == fit.to_dict()
    assert_allclose((fit.estimate - small.estimate) / small.std_error, 0, atol=1e-4)
    assert getattr(fit, SHAPES[family]) == pytest.approx(getattr(small, SHAPES[family]), rel=1e-5)
    assert fit.log_likelihood == pytest.approx(300 * small.log_likelihood)


@pytest.mark.parametrize(
    ("family", "first", "words"),
    [
        ("negbinomial", -1, "'y'"),
        ("tweedie", -1, "'y'"),
        ("tweedie(power=2.5)", 0, "'y'"),
        ("beta", 0, "between 0 and 1"),
        ("beta", 1, "between 0 and 1"),
        ("negbinomial(theta=0)", 1, "theta"),
        ("negbinomial(power=2)", 1, "theta"),
        ("tweedie(power=0.5)", 1, "power"),
        ("tweedie(power=7)", 1, "power"),
        ("beta(precision=-1)", 0.5, "precision"),
    ],
)
def test_bad_input_is_named(family, first, words):
    with pytest.raises(ef.InputError, match=words):
        ef.fit("y ~ 1", {"y": [first, 0.2, 0.4, 0.7]}, family)


@pytest.mark.parametrize("family", ["tweedie", "beta"])
def test_an_exact_fit_has_no_shape(family):
    with pytest.raises(ef.NoAnswerError, match="exactly"):
        ef.fit("y ~ g", {"y": [0.2, 0.2, 0.7, 0.7], "g": list("aabb")}, family)


@pytest.mark.parametrize(
    ("family", "x", "y"),
    [
        ("negbinomial(theta=100)", [1, 0, -2, 0], [2e7, 0, 2e4, 0]),
        ("negbinomial(theta=2)", [0, -1, -2, -1], [5e9, 7e9, 4e9, 9e9]),
        ("negbinomial", [0, -3, 0, 3], [4e4, 300, 300, 1e6]),
        ("negbinomial", [-2, 0, 0, -2, 1, -2, 0, 0], [0, 0, 8, 2e7, 800, 8e6, 6e6, 2e7]),
        ("tweedie(power=1.99)", [0, -2, 0, -3], [1e7, 2e7, 3e6, 2e7]),
    ],
)
def test_large_responses_need_no_intercept(family, x, y):
    data = {"g": list("uv") * (len(x) // 2), "x": x, "y": y}
    fit, usual = ef.fit("y ~ 0 + g + x", data, family), ef.fit("y ~ g + x", data, family)
    assert_allclose(fit.predict(data), usual.predict(data), rtol=1e-5)


@pytest.mark.parametrize("power", [1.5, 1.99, 1.999])
def test_zeros_are_separated_at_any_power(power):
    fit = ef.fit("y ~ g", {"y": [1, 3, 0, 0], "g": list("aabb")}, f"tweedie(power={power})")
    assert_allclose(fit.estimate, [np.log(2), -np.inf], rtol=1e-6)


def test_the_dispersion_is_the_best_of_several_maxima():
    y = np.array([23, 21.2, 8.1, 9.6, 14.7, 16.1])
    best = max(tweedie_log_density(y, y.mean(), phi, 1.05).sum() for phi in np.arange(1, 4, 0.05))
    assert ef.fit("y ~ 1", {"y": y}, "tweedie(power=1.05)").log_likelihood >= best


def test_a_power_is_refused_only_where_the_likelihood_rises_towards_1():
    data = {"y": [6.3, 11.2, 22.9, 21, 12, 20.6, 20.8, 14.1, 13.2, 12.4]}
    powers = (1.01, 1.03, 1.05, 1.1, 1.3, 1.9)
    values = [ef.fit("y ~ 1", data, f"tweedie(power={p})").log_likelihood for p in powers]
    assert values == sorted(values, reverse=True)
    with pytest.raises(ef.NoAnswerError, match="too few to tell"):
        ef.fit("y ~ 1", data, "tweedie")
