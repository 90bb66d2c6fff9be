"""Bayesian regression against posteriors that are written out plainly and summed over a grid."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats

import expfam as ef

MEANS = {"identity": lambda t: t, "log": np.exp, "logit": special.expit, "probit": special.ndtr}
MEANS |= {"inverse": lambda t: 1 / t, "cloglog": lambda t: -np.expm1(-np.exp(t))}
FURTHER = {"gaussian": "(sigma)", "negbinomial": "(theta)", "beta": "(precision)"}
FURTHER |= dict.fromkeys(["gamma", "invgauss", "tweedie(power=1.5)"], "(shape)")
PRIORS = {
    "normal(0.5, 1)": stats.norm(0.5, 1),
    "studentt(4, 0, 1)": stats.t(4, 0, 1),
    "laplace(0, 0.5)": stats.laplace(0, 0.5),
    "exponential(0.5)": stats.expon(scale=2),
    "gamma(3, 2)": stats.gamma(3, scale=0.5),
    "lognormal(0.5, 0.7)": stats.lognorm(0.7, scale=np.exp(0.5)),
}
NORMAL, STUDENT, LAPLACE, EXPONENTIAL, GAMMA, LOGNORMAL = PRIORS
# The family, the link, and the priors of the slope and of any further parameter.
SMOOTH = [
    ("gaussian", "identity", NORMAL, NORMAL),
    ("gaussian", "log", STUDENT, STUDENT),
    ("binomial", "logit", NORMAL),
    ("binomial", "probit", STUDENT),
    ("binomial", "cloglog", GAMMA),
    ("poisson", "log", LOGNORMAL),
    ("poisson", "identity", NORMAL),
    ("gamma", "inverse", NORMAL, GAMMA),
    ("gamma", "log", STUDENT, EXPONENTIAL),
    ("invgauss", "log", NORMAL, LOGNORMAL),
    ("negbinomial", "log", NORMAL, GAMMA),
    ("tweedie(power=1.5)", "log", NORMAL, GAMMA),
    ("beta", "logit", NORMAL, LOGNORMAL),
    ("multinomial", "logit", NORMAL),
]
ROUGH = [("poisson", "log", EXPONENTIAL), ("gaussian", "identity", LAPLACE, LAPLACE)]


def codes(fit):
    return {warning.code for warning in fit.warnings}


def column(fit, name):
    return np.array([row[name] for row in fit.to_dict()["coefficients"]], dtype=float)


def log_density(family, y, mean, further, w):
    if family == "gaussian":
        return stats.norm.logpdf(y, mean, further / np.sqrt(w))
    if family == "binomial":
        return stats.binom.logpmf(np.round(y * w), w, mean)
    if family == "poisson":
        return w * stats.poisson.logpmf(y, mean)
    if family == "gamma":
        return w * stats.gamma.logpdf(y, further, scale=mean / further)
    if family == "invgauss":
        return w * stats.invgauss.logpdf(y, mean / further, scale=further)
    if family == "negbinomial":
        return w * stats.nbinom.logpmf(y, further, further / (further + mean))
    if family == "beta":
        return w * stats.beta.logpdf(y, mean * further, (1 - mean) * further)
    # A Poisson number of exponential claims, whose density is a Bessel function.
    rate, speed = 2 * further * w * np.sqrt(mean), 2 * further * w / np.sqrt(mean)
    z = 4 * further * w * np.sqrt(y)
    return np.where(y > 0, np.log(special.ive(1, z) * z / (2 * y)) + z, 0) - rate - speed * y


class Model:
    """Eight rows with weights, frequencies and offsets. Points hold logs of what is positive."""

    def __init__(self, family, link, *priors, repeats=1):
        rng = np.random.default_rng(3)
        x, o = np.linspace(-1, 1, 8), rng.uniform(0, 0.3, 8)
        w, f = rng.integers(1, 4, 8) * 1.0, rng.integers(1, 3, 8) * float(repeats)
        chance, size = special.expit(0.3 + x), np.exp(0.3 + 0.4 * x)
        y = {
            "binomial": rng.binomial(w.astype(int), chance) / w,
            "beta": rng.beta(5 * chance, 5 - 5 * chance),
            "poisson": rng.poisson(size) + 1.0 * (link == "identity"),  # no mode at the edge
            "negbinomial": rng.poisson(rng.gamma(1, 3 * size)) * 1.0,
            "tweedie(power=1.5)": rng.gamma(3, size / 2) * (np.arange(8) % 4 > 0),
            "multinomial": np.array(list("abacbcac")),
        }.get(family, rng.gamma(3, size / 3))
        self.family, self.link, self.texts = family, link, [NORMAL, *priors]
        self.data = {"y": y, "x": x, "o": o, "w": w, "f": f}
        self.positive = [j == 2 or PRIORS[t].support()[0] == 0 for j, t in enumerate(self.texts)]

    def fit(self, method, **options):
        formula, names = "y ~ x + offset(o)", ["(Intercept)", "x", FURTHER.get(self.family)]
        if self.family == "multinomial":
            formula, names = "y ~ 0 + x", ["b:x", "c:x"]
        prior = [f"{name}={text}" for name, text in zip(names, self.texts, strict=False)]
        options |= {"link": self.link, "weights": "w", "frequency": "f", "prior": prior}
        return ef.fit(formula, self.data, self.family, method=method, **options)

    def natural(self, point):
        return [np.exp(u) if p else u for u, p in zip(point, self.positive, strict=True)]

    @np.errstate(all="ignore")
    def log_posterior(self, point, jacobian=True):
        values = self.natural(point)
        a, b, further = [np.asarray(v)[..., None] for v in [*values, 1]][:3]
        y, x, o, w, f = self.data.values()
        if self.family == "multinomial":
            rows = (a * (y == "b") + b * (y == "c")) * x
            rows = w * (rows - np.logaddexp(0, np.logaddexp(a * x, b * x)))
        else:
            mean = MEANS[self.link](a + b * x + o)
            rows = log_density(self.family, y, mean, further, w)
            rows = np.where((mean > 0) | (self.family == "gaussian"), rows, -np.inf)
        total = rows @ f
        for text, u, value, positive in zip(self.texts, point, values, self.positive, strict=True):
            total = total + PRIORS[text].logpdf(value)
            total = total + (jacobian * u - PRIORS[text].logsf(0) if positive else 0)
        return np.where(np.isfinite(total), total, -np.inf)

    def mode(self, jacobian=True):
        start = [0.7, 0.1, 0.1][: len(self.texts)]
        return optimize.minimize(
            lambda point: -self.log_posterior(point, jacobian),
            start,
            method="Nelder-Mead",
            options={"xatol": 1e-6, "fatol": 1e-10},
        ).x

    def laplace(self):
        mode = self.mode()
        steps = 3e-4 * np.eye(len(mode))
        hessian = sum(
            s * t * self.log_posterior((mode + s * steps + t * steps[:, None]).T)
            for s in (1, -1)
            for t in (1, -1)
        )
        return mode, np.linalg.inv(-hessian / 6e-4**2)

    def exact(self):
        """The means, the sds, each parameter's distribution function, and the log-evidence."""
        mode, covariance = self.laplace()
        t = np.linspace(-3, 3, 41 if len(mode) == 3 else 201)
        scales = np.maximum(np.sqrt(np.diag(covariance)), 0.2 * (LAPLACE in self.texts))
        axes = mode[:, None] + scales[:, None] * np.sinh(t)
        logs = self.log_posterior(np.ix_(*axes))
        logs += sum(np.ix_(*np.log(scales[:, None] * np.cosh(t) * (t[1] - t[0]))))
        evidence = special.logsumexp(logs)
        mass = np.exp(logs - evidence)
        margins = np.array([np.moveaxis(mass, j, 0).reshape(len(t), -1) for j in range(len(mode))])
        margins, values = margins.sum(axis=2), np.array(self.natural(axes))
        mean = (margins * values).sum(axis=1)
        sd = np.sqrt((margins * (values - mean[:, None]) ** 2).sum(axis=1))
        below = margins.cumsum(axis=1) - margins / 2
        return mean, sd, lambda q: list(map(np.interp, q, values, below)), evidence


@pytest.mark.parametrize("case", SMOOTH + ROUGH, ids=" ".join)
def test_draws_match_quadrature(case):
    model = Model(*case)
    mean, sd, cdf, evidence = model.exact()
    for fit, slack in (model.fit("nuts", draws=16000), 1), (model.fit("bayes"), 2):
        assert_allclose((column(fit, "estimate") - mean) / sd, 0, atol=0.05 * slack)
        assert_allclose(column(fit, "std_error"), sd, rtol=0.05 * slack)
        assert_allclose(cdf(column(fit, "conf_low")), 0.025, atol=0.009 * slack)
        assert_allclose(cdf(column(fit, "conf_high")), 0.975, atol=0.009 * slack)
        assert_allclose(fit.log_evidence, evidence, atol=0.025 * slack)


@pytest.mark.parametrize("case", SMOOTH, ids=" ".join)
def test_map_and_laplace(case):
    model = Model(*case)
    assert_allclose(column(model.fit("map"), "estimate"), model.natural(model.mode(0)), atol=2e-5)
    (mode, covariance), fit = model.laplace(), model.fit("laplace")
    sds = np.sqrt(np.diag(covariance))
    margins = [
        stats.lognorm(s, scale=np.exp(m)) if positive else stats.norm(m, s)
        for m, s, positive in zip(mode, sds, model.positive, strict=True)
    ]
    found = [column(fit, name) for name in ("estimate", "std_error", "conf_low", "conf_high")]
    wanted = [(m.mean(), m.std(), *m.interval(0.95)) for m in margins]
    assert_allclose(np.transpose(found), wanted, rtol=1e-4, atol=1e-5)
    evidence = model.log_posterior(mode) + np.linalg.slogdet(2 * np.pi * covariance)[1] / 2
    assert_allclose(fit.log_evidence, evidence, atol=1e-4)


@pytest.mark.parametrize("scale", [1, 0.25, 0.11, 0.01])
def test_map_with_a_laplace_prior_is_a_soft_threshold(scale):
    x = np.array([[1.0, 1, -1, -1], [1, -1, 1, -1]])
    data = {"a": x[0], "b": x[1], "y": np.array([3, 1, 0.5, -4.5])}
    prior = [f"laplace(0, {scale})", "(sigma)=lognormal(0, 1e-5)"]
    fit = ef.fit("y ~ 0 + a + b", data, method="map", prior=prior)
    wanted = np.maximum(x @ data["y"] - 1 / scale, 0) / 4
    assert_allclose(fit.estimate[:2], wanted, atol=1e-6)
    assert_array_equal(fit.estimate[:2] == 0, wanted == 0)


@pytest.mark.parametrize("case", [("binomial", "logit"), ("poisson", "log")], ids=" ".join)
def test_vi_is_a_stationary_bound_and_ep_is_close(case):
    model = Model(*case, NORMAL)
    mean, sd, _, evidence = model.exact()
    z, mass = special.roots_hermitenorm(40)

    def bound(p):
        point = [p[0] + p[2] * z[:, None], p[1] + p[3] * z[:, None] + p[4] * z]
        entropy = np.log(2 * np.pi * np.e * p[2] * p[4])
        return mass @ model.log_posterior(point) @ mass / (2 * np.pi) + entropy

    vi, ep = model.fit("vi"), model.fit("ep")
    p = np.r_[vi.estimate, np.linalg.cholesky(vi.covariance)[np.tril_indices(2)]]
    assert_allclose(vi.to_dict()["elbo"], bound(p), atol=1e-5)
    assert evidence - 0.05 < bound(p) < evidence
    assert_allclose([(bound(p + h) - bound(p - h)) / 2e-5 for h in 1e-5 * np.eye(5)], 0, atol=1e-3)
    assert_allclose((ep.estimate - mean) / sd, 0, atol=0.01)
    assert_allclose(ep.std_error, sd, rtol=0.02)
    assert_allclose(ep.log_evidence, evidence, atol=0.02)


@pytest.mark.parametrize("repeats", [10, 100, 1000])
@pytest.mark.parametrize("case", [SMOOTH[0], SMOOTH[2], SMOOTH[5]], ids=" ".join)
def test_bayes_takes_the_normal_only_where_it_is_accurate(case, repeats):
    model = Model(*case, repeats=repeats)
    (mean, sd, _, evidence), fit = model.exact(), model.fit("bayes")
    slack = 0.05 if fit.method == "laplace" else 0.1
    assert fit.method == "laplace" or repeats < 1000
    assert_allclose((column(fit, "estimate") - mean) / sd, 0, atol=slack)
    assert_allclose(column(fit, "std_error"), sd, rtol=slack)
    assert_allclose(fit.log_evidence, evidence, atol=slack)


@pytest.mark.parametrize("method", ["laplace", "vi", "ep"])
def test_a_poor_approximation_is_flagged(method):
    data = {"x": [-2.0, -1, 1, 2], "y": [0.0, 0, 1, 1]}
    fit = ef.fit("y ~ 0 + x", data, "binomial", method=method, prior="normal(0, 10)")
    assert "approximation" in codes(fit)
    assert "approximation" not in codes(Model(*SMOOTH[2], repeats=100).fit(method))


def mixing(chains):
    """R-hat and the effective size of split chains."""
    halves = chains.reshape(2 * len(chains), -1) * 1.0
    n = halves.shape[1]
    centred = halves - halves.mean(axis=1, keepdims=True)
    lagged = np.fft.irfft(np.abs(np.fft.rfft(centred, 2 * n)) ** 2)[:, :n].mean(axis=0) / n
    within = halves.var(axis=1, ddof=1).mean()
    total = lagged[0] + halves.mean(axis=1).var(ddof=1)
    pairs = np.r_[1, 1 - (within - lagged[1:]) / total].reshape(-1, 2).sum(axis=1)
    time = 2 * np.minimum.accumulate(pairs).clip(0).sum() - 1
    return np.sqrt(total / within), halves.size / time


def test_rhat_and_effective_sizes():
    def scores(v):
        return special.ndtri((stats.rankdata(v).reshape(v.shape) - 0.375) / (v.size + 0.25))

    fit = Model(*SMOOTH[0]).fit("nuts")
    for j, v in enumerate(np.moveaxis(fit.draws, 2, 0)):
        rhat, bulk = mixing(scores(v))
        rhat = max(rhat, mixing(scores(np.abs(v - np.median(v))))[0])
        tail = min(mixing(v <= q)[1] for q in np.quantile(v, [0.05, 0.95]))
        assert_allclose(column(fit, "rhat")[j], rhat, atol=1e-5)
        assert_allclose([column(fit, f"ess_{k}")[j] for k in ("bulk", "tail")], [bulk, tail], 0.02)


@pytest.mark.parametrize("method", ["map", "laplace", "vi", "ep", "nuts", "bayes"])
def test_threads_change_nothing(method):
    one, three = (Model(*SMOOTH[2]).fit(method, threads=n, seed=5) for n in (1, 3))
    assert one.to_dict() == three.to_dict()


@pytest.mark.parametrize("family", ["binomial", "gaussian", "negbinomial"])
def test_true_parameters_have_uniform_ranks(family):
    rng, x, ranks = np.random.default_rng(8), np.linspace(-1, 1.5, 8), []
    prior = [NORMAL, f"(Intercept)={NORMAL}"]
    prior += [f"{FURTHER[family]}={GAMMA}"] if family in FURTHER else []
    for seed in range(30):
        truth = np.r_[rng.normal(0.5, 1, 2), rng.gamma(3, 0.5)]
        eta, further = truth[0] + truth[1] * x, truth[2]
        y = {
            "binomial": rng.binomial(1, special.expit(eta)),
            "gaussian": rng.normal(eta, further),
            "negbinomial": rng.poisson(rng.gamma(further, np.exp(eta) / further)),
        }[family]
        fit = ef.fit("y ~ x", {"x": x, "y": y}, family, method="nuts", prior=prior, seed=seed)
        ranks.append((fit.draws < truth[: len(prior)]).mean(axis=(0, 1)))
    assert min(stats.kstest(r, "uniform").pvalue for r in np.transpose(ranks)) > 0.002


def test_draws_at_the_edge_of_a_link():
    data, exact = {"y": np.zeros(3)}, stats.truncnorm(2.5, np.inf, -2.5)
    prior = f"(Intercept)={NORMAL}"
    fit = ef.fit("y ~ 1", data, "poisson", link="identity", method="bayes", prior=prior)
    assert_allclose([*fit.estimate, *fit.std_error], [exact.mean(), exact.std()], rtol=0.1)
    assert_allclose(fit.log_evidence, 3 + stats.norm.logsf(2.5), atol=0.1)


@pytest.mark.parametrize("method", ["map", "laplace", "vi", "ep", "nuts", "bayes"])
@pytest.mark.parametrize(("df", "trials"), [(4, 400), (30, 2000)])
def test_a_lesser_mode_at_the_centre_of_a_prior_is_not_the_answer(method, df, trials):
    b, successes = np.linspace(-0.1, 2, 100001), trials * 3 // 4
    logs = stats.t.logpdf(b, df, 0, 0.001) + stats.binom.logpmf(successes, trials, special.expit(b))
    data = {"x": [1.0], "s": [successes], "r": [trials - successes]}
    prior = f"studentt({df}, 0, 0.001)"
    fit = ef.fit("cbind(s, r) ~ 0 + x", data, "binomial", method=method, prior=prior)
    assert_allclose(fit.estimate, special.softmax(logs) @ b, atol=0.02)


@pytest.mark.parametrize("formula", ["y ~ g * year", "y ~ g * I(year - 2000)"])
def test_default_priors_give_way_to_clear_data_or_warn(formula):
    t = np.linspace(-10, 10, 200)
    y = np.tile([1, -1], 100) * t + np.random.default_rng(1).normal(size=200)
    data = {"g": np.tile(["a", "b"], 100), "year": 2000 + t, "y": y}
    fit, plain = ef.fit(formula, data, method="bayes"), ef.fit(formula, data)
    assert codes(fit) or abs(fit.estimate[3] - plain.estimate[3]) < plain.std_error[3]


def test_an_improper_posterior_is_refused_on_a_link_with_an_edge():
    data = {"g": list("aaabb"), "y": [1.0, 0, 1, 0, 0]}
    prior = ["flat", f"(Intercept)={NORMAL}"]
    with pytest.raises(ef.NoAnswerError):
        ef.fit("y ~ g", data, "binomial", link="log", method="map", prior=prior)
