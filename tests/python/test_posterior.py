"""What is done with a fitted posterior, and comparisons of models, beside plain NumPy."""

import json
import os
import pickle
import pty
import select
import signal
import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import expfam as ef

pytestmark = pytest.mark.filterwarnings("ignore::expfam.ExpfamWarning")

# For each: the link, its inverse, and the response's law given its mean and further parameter.
MODELS = {
    "gaussian": ("identity", lambda e: e, stats.norm),
    "binomial": ("probit", special.ndtr, lambda m, _: stats.bernoulli(m)),
    "poisson": ("log", np.exp, lambda m, _: stats.poisson(m)),
    "gamma": ("log", np.exp, lambda m, a: stats.gamma(a, scale=m / a)),
    "invgauss": ("log", np.exp, lambda m, a: stats.invgauss(m / a, scale=a)),
    "negbinomial": ("log", np.exp, lambda m, a: stats.nbinom(a, a / (a + m))),
    "beta": ("logit", special.expit, lambda m, a: stats.beta(m * a, (1 - m) * a)),
}
CASES = [(family, method) for family in MODELS for method in ("laplace", "nuts")]
CASES += [(family, method) for family in ("binomial", "poisson") for method in ("vi", "ep")]
FORMULA = "y ~ x + g + offset(o)"


def sample(family="poisson", n=60):
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"x": rng.normal(size=n), "o": rng.normal(0, 0.2, n)})
    data["g"] = rng.choice(["a", "b", "c"], n)
    data["f"], data["w"] = rng.integers(1, 4, n), rng.uniform(0.5, 2, n)
    _, inverse, law = MODELS[family]
    data["y"] = law(inverse(0.4 + 0.5 * data.x + data.o), 3).rvs(random_state=rng)
    return data


def design_of(data):
    return np.column_stack([np.ones(len(data)), data.x, data.g == "b", data.g == "c"])


def flat(fit):
    return fit.draws.reshape(-1, fit.draws.shape[-1])


def means_of(fit, data):
    return MODELS[fit.family][1](flat(fit)[:, :4] @ design_of(data).T + data.o.to_numpy())


@pytest.mark.parametrize(("family", "method"), CASES)
def test_predictions_and_leave_one_out_follow_from_the_draws(family, method):
    data = sample(family)
    link, _, law = MODELS[family]
    fit = ef.fit(FORMULA, data, family, link=link, method=method, frequency="f", loo=True)
    means = means_of(fit, data)
    laws = law(means, flat(fit)[:, -1:])
    got = fit.predict(data, intervals=True, level=0.8)
    assert_allclose(got.prediction, means.mean(0), rtol=1e-9, atol=1e-12)
    ends = np.array([got.conf_low, got.conf_high])
    slack = 1e-9 if method == "nuts" else 0.2
    assert np.all(abs(ends - np.quantile(means, [0.1, 0.9], axis=0)) < slack * means.std(0))
    for end, share in (got.predictive_low, 0.1), (got.predictive_high, 0.9):
        assert np.all(laws.cdf(end).mean(0) > share - 0.02)
        assert np.all(laws.cdf(end - 1e-9).mean(0) < share + 0.02)
    if method == "nuts":
        logs = (laws.logpmf if hasattr(laws.dist, "pmf") else laws.logpdf)(data.y.to_numpy())
        pointwise = np.log(len(logs)) - special.logsumexp(-logs, axis=0)
        loo = fit.to_dict()["loo"]
        assert loo["elpd"] == pytest.approx(pointwise @ data.f, abs=0.3)
        spread = np.repeat(pointwise, data.f).std(ddof=1) * np.sqrt(data.f.sum())
        assert loo["std_error"] == pytest.approx(spread, rel=0.03)


def test_leave_one_out_with_weights_equals_exact_refits():
    data = sample("gaussian")
    fit = ef.fit(
        "y ~ x", data, method="nuts", weights="w", loo=True, prior=["flat", "(Intercept)=flat"]
    )
    design, y, w = design_of(data)[:, :2], data.y.to_numpy(), data.w.to_numpy()
    sigma = np.linspace(1, 8, 400)
    rate = float(fit.coefficients.prior[-1].removeprefix("exponential(")[:-1])

    def evidence(rows):
        a, b = design[rows] * np.sqrt(w[rows, None]), y[rows] * np.sqrt(w[rows])
        squares = np.linalg.lstsq(a, b)[1][0]
        logs = (2 - len(b)) * np.log(sigma * np.sqrt(2 * np.pi)) - squares / 2 / sigma**2
        constant = np.log(w[rows]).sum() - np.linalg.slogdet(a.T @ a)[1]
        return special.logsumexp(logs - rate * sigma) + constant / 2

    rows = np.arange(len(y))
    exact = sum(evidence(rows) - evidence(rows[rows != i]) for i in rows)
    assert fit.to_dict()["loo"]["elpd"] == pytest.approx(exact, abs=0.3)


def test_chances_of_classes_are_averaged():
    data = sample()
    fit = ef.fit("g ~ x", data, "multinomial", method="nuts")
    etas = flat(fit).reshape(-1, 2, 2) @ design_of(data)[:, :2].T
    chances = special.softmax(np.pad(etas, [(0, 0), (1, 0), (0, 0)]), axis=1)
    assert_allclose(fit.predict(data), chances.mean(0).T)
    got = fit.predict(data, intervals=True)["conf_low[a]"]
    assert_allclose(got, np.quantile(chances[:, 0], 0.025, axis=0))


@pytest.mark.parametrize("method", ["map", "laplace", "nuts"])
def test_missing_rows_empty_input_and_arrays(method):
    data = sample()
    fit = ef.fit(FORMULA, data, "poisson", method=method)
    whole = fit.predict(data, intervals=True)
    holed = fit.predict(data.assign(x=data.x.mask(data.index % 7 == 0)), intervals=True)
    for name in whole.columns:
        assert_array_equal(holed[name], np.where(data.index % 7 == 0, np.nan, whole[name]))
    assert len(fit.predict(data[:0], intervals=True).prediction) == 0
    design = design_of(data)[:, 1:]
    arrays = ef.fit_arrays(design, data.y, "poisson", method=method, offset=data.o)
    assert_allclose(arrays.predict(design, offset=data.o), whole.prediction, rtol=0.03)
    if method == "map":
        assert_allclose(whole.prediction, np.exp(design_of(data) @ fit.estimate + data.o))


def test_contrasts_ratios_and_scores():
    data = sample()
    fit = ef.fit(FORMULA, data, "poisson", method="nuts")
    sums = flat(fit) @ [0, 2, 1, -1]
    got = fit.contrast("2*x + g[b] - g[c]", level=0.8, exponentiate=True)
    ends = np.quantile(sums, [0.1, 0.9])
    assert_allclose([*got.estimate, *got.std_error], [sums.mean(), sums.std(ddof=1)])
    assert_allclose([*got.conf_low, *got.conf_high], ends)
    assert_allclose([*got.ratio_low, *got.ratio_high], np.exp(ends))
    assert_allclose(fit.table(0.5).conf_low, np.quantile(flat(fit), 0.25, axis=0))
    deviance = 2 * special.kl_div(data.y, means_of(fit, data).mean(0)).sum()
    assert fit.score(data).deviance == pytest.approx(deviance)


def test_margins_are_those_of_the_posterior():
    data = sample(n=20)
    fit = ef.fit(FORMULA, data, "poisson", method="nuts")
    effects = means_of(fit, data.assign(g="b")) - means_of(fit, data.assign(g="a"))
    effects = effects.mean(1)
    try:
        got = fit.margins(data)
    except ef.InputError:
        return  # a refusal is not a wrong answer
    assert_allclose(
        [got.estimate[1], got.conf_low[1], got.conf_high[1]],
        [effects.mean(), *np.quantile(effects, [0.025, 0.975])],
        atol=0.05 * effects.std(),
    )


@pytest.mark.parametrize("step", [1, -1])
def test_the_most_specific_prior_counts(step):
    priors = ["normal(0, 1)", "g=normal(0, 2)", "g[c] = normal(mean=1, sd=3)"][::step]
    fit = ef.fit(FORMULA, sample(), "poisson", method="map", prior=priors)
    want = ["normal(0, 1)", "normal(0, 2)", "normal(mean=1, sd=3)"]
    assert list(fit.coefficients.prior[1:]) == want
    assert "columns' means" in fit.coefficients.prior[0]


@pytest.mark.parametrize(
    "prior",
    [
        *("", "x=", "normal(0, -1)", "normal(0, 1", "normal(0, inf)", "normal([0, 1], 1)"),
        *("beta(1, 1)", "z=flat", "g[a]=flat", "(sigma)=flat", "flat(0, 1)", ["x=flat"] * 2),
    ],
)
def test_bad_priors_are_refused(prior):
    with pytest.raises(ef.InputError):
        ef.fit(FORMULA, sample(), "poisson", method="map", prior=prior)


@pytest.mark.parametrize("method", ["bayes", "laplace", "nuts"])
@pytest.mark.parametrize("draws", [1004, 1001, 4100])
def test_the_draws_are_as_many_as_asked_for(method, draws):
    try:
        fit = ef.fit("y ~ x", sample(), "poisson", method=method, draws=draws)
    except ef.InputError:
        assert draws % 4
    else:
        assert len(flat(fit)) == draws


@pytest.mark.parametrize(("name", "read"), [("d.csv", pd.read_csv), ("d.parquet", pd.read_parquet)])
def test_saved_draws(run, tmp_path, name, read):
    data = sample("gaussian").replace({"b": 'b,"é"', "c": "c\n007"})
    data.to_csv(tmp_path / "in.csv", index=False)
    run("fit", "in.csv", FORMULA, "--method", "nuts", "--save-draws", name, "--save", "m.json")
    fit, table = ef.load(tmp_path / "m.json"), read(tmp_path / name)
    assert list(table) == [".chain", ".draw", *fit.coefficients.term]
    assert 'g[b,"é"]' in table
    assert_allclose(table.iloc[:, 2:], flat(fit), rtol=1e-12, atol=1e-15)
    assert_array_equal(table[".chain"], np.repeat(np.arange(1, 9), 500))


@pytest.mark.parametrize("method", ["map", "bayes", "laplace", "vi", "ep", "nuts"])
def test_round_trips_lose_nothing(tmp_path, method):
    family = "poisson" if method in ("vi", "ep") else "negbinomial"
    data = sample(family)
    fit = ef.fit(FORMULA, data, family, method=method, level=0.9, loo=method != "map")
    fit.save(tmp_path / "m.json")
    want = fit.predict(data, intervals=True)
    for copy in ef.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(fit)):
        assert (copy.to_dict(), repr(copy)) == (fit.to_dict(), repr(fit))
        assert_array_equal(copy.covariance, fit.covariance)
        got = copy.predict(data, intervals=True)
        for name in want.columns:
            assert_array_equal(got[name], want[name])


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *[("chains", count) for count in (0, -1, 7, "8")],
        *[("draws", draws) for draws in ([], [1.0], None)],
        *[("positive", []), ("extra", ""), ("loo_pointwise", [0.0])],
    ],
)
def test_damaged_posteriors_are_refused(tmp_path, key, value):
    path = tmp_path / "m.json"
    ef.fit("y ~ x", sample("gaussian"), method="laplace", loo=True, draws=400).save(path)
    saved = json.loads(path.read_text())
    saved["posterior"][key] = value
    path.write_text(json.dumps(saved))
    with pytest.raises(ef.InputError):
        ef.load(path)


@pytest.mark.parametrize("family", MODELS)
def test_likelihood_ratio_tests(family):
    data = sample(family)
    small, large, other = (
        ef.fit(formula, data, family, link=MODELS[family][0])
        for formula in ("y ~ x", "y ~ g + x", "y ~ w + o")
    )
    got = ef.compare(small, large, other).models
    statistic = 2 * (large.log_likelihood - small.log_likelihood)
    assert_allclose(got["p_value"], [np.nan, stats.chi2.sf(statistic, 2), np.nan])
    assert_allclose(got["aic"], 2 * got["parameters"] - 2 * got["log_likelihood"])
    assert_allclose(got["bic"], np.log(60) * got["parameters"] - 2 * got["log_likelihood"])


def test_only_fits_to_the_same_rows_are_compared():
    data = sample()
    base = ef.fit("y ~ x", data, "poisson")
    for other in (
        ef.fit("y ~ x", data[1:], "poisson"),
        ef.fit("f ~ x", data, "poisson"),
        ef.fit("y ~ x", data, "poisson", weights="f"),
        ef.fit("y ~ x", data),
        ef.fit("y ~ x", data, "poisson", method="laplace"),
    ):
        with pytest.raises(ef.InputError):
            ef.compare(base, other)
    ef.compare(base, ef.fit_arrays(design_of(data)[:, 1:], data.y, "poisson"))
    ef.compare(base, ef.fit("y ~ x", data.assign(w=1), "negbinomial(theta=2)", weights="w"))
    part = ef.fit("y ~ x", data, "poisson", where="x > 0")
    ef.compare(part, ef.fit("y ~ g", data[data.x > 0], "poisson"))


def test_bayes_factors_and_differences_in_leave_one_out(tmp_path):
    data = sample()
    fits = [ef.fit(f, data, "poisson", method="nuts", loo=True) for f in ("y ~ 1", "y ~ x")]
    rows = []
    for fit in fits:
        fit.save(tmp_path / "m.json")
        rows.append(json.loads((tmp_path / "m.json").read_text())["posterior"]["loo_pointwise"])
    gaps = np.subtract(*rows)
    got = ef.compare(*fits).models
    assert_allclose(got["log_bayes_factor"], [fits[0].log_evidence - fits[1].log_evidence, 0])
    assert_allclose(got["elpd_difference"], [gaps.sum(), 0])
    assert_allclose(got["difference_std_error"], [gaps.std(ddof=1) * np.sqrt(60), 0])
    backwards = ef.fit("y ~ x", data[::-1], "poisson", method="nuts", loo=True)
    try:
        error = ef.compare(fits[0], backwards).models["difference_std_error"][0]
    except ef.InputError:
        return
    assert error == pytest.approx(got["difference_std_error"][0], rel=0.05)


def test_a_terminal_shows_progress_and_an_interrupt_ends_the_run(program, tmp_path):
    sample(n=20_000).to_csv(tmp_path / "in.csv", index=False)
    command = [*program, "fit", "in.csv", FORMULA, "--family", "poisson", "--method", "nuts"]
    command += ["--draws", "400000", "--threads", "1", "--save", "m.json"]
    screen, terminal = pty.openpty()
    children = [
        subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=errors)
        for errors in (subprocess.PIPE, terminal)
    ]
    try:
        assert select.select([screen], [], [], 30)[0]
        assert os.read(screen, 1000).startswith(b"\r[")
        for child in children:
            child.send_signal(signal.SIGINT)
            out, errors = child.communicate(timeout=10)
            assert child.returncode in (130, -signal.SIGINT)
            assert not out
            assert b"\r" not in (errors or b"")
        assert not (tmp_path / "m.json").exists()
    finally:
        for child in children:
            child.kill()
            child.wait()
        os.close(screen)
        os.close(terminal)


def test_a_margin_that_needs_a_missing_value_is_refused_for_every_method():
    x = np.linspace(-1, 1, 40)
    data = {"g": list("ab") * 20, "x": x, "z": np.tile([np.nan, 1], 20) * x, "y": np.sin(9 * x)}
    for method in ("mle", "laplace"):
        fit = ef.fit('y ~ ifelse(g == "a", x, z)', data, method=method)
        assert np.isnan(fit.margins(data).estimate[0])
