"""Mixtures, by EM and by variational Bayes."""

import io
import itertools
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import expfam as ef

FAMILIES = {  # SciPy's member for ours, and two members to draw from
    "normal": (lambda mean, sd: stats.norm(mean, sd), (0, 1), (4, 2)),
    "normal(sd=1)": (lambda mean, sd: stats.norm(mean, sd), (0, 1), (3, 1)),
    "poisson": (lambda rate: stats.poisson(rate), (2,), (9,)),
    "binomial(n=12)": (lambda n, p: stats.binom(n, p), (12, 0.2), (12, 0.7)),
    "geometric": (lambda p: stats.geom(p, loc=-1), (0.5,), (0.04,)),
    "exponential": (lambda rate: stats.expon(scale=1 / rate), (2,), (0.1,)),
    "gamma": (lambda shape, rate: stats.gamma(shape, scale=1 / rate), (3, 2), (20, 3)),
    "beta": (lambda alpha, beta: stats.beta(alpha, beta), (2, 9), (12, 4)),
    "lognormal": (lambda meanlog, sdlog: stats.lognorm(sdlog, 0, np.exp(meanlog)), (0, 1), (3, 1)),
    "mvnormal": (
        lambda mean, cov: stats.multivariate_normal(mean, cov),
        ([0, 3], [[1, 0.6], [0.6, 1]]),
        ([3, 0], [[2, -0.5], [-0.5, 3]]),
    ),
}
BOUNDED = """
import numpy as np, expfam as ef
def peak():
    return next(int(row.split()[1]) for row in open("/proc/self/status") if "VmHWM" in row)
x = np.random.default_rng(0).normal(size=400_000) + np.arange(400_000) % 16 * 30
ef.mixture(x, family="normal", components=1, threads=2)
before = peak()
assert len(ef.mixture(x, family="normal", components=16, starts=2, threads=2).weights) == 16
print(1024 * (peak() - before))
"""


def codes(result):
    return [warning.code for warning in result.warnings]


def parameters(model):
    return [one["parameters"] for one in model.to_dict()["components"]]


def draw(family, n=300):
    member, first, second = FAMILIES[family]
    rng = np.random.default_rng(1)
    parts = member(*first).rvs(n // 3, rng), member(*second).rvs(n - n // 3, rng)
    return rng.permutation(np.concatenate(parts)).astype(float)


def log_density(member, x):
    return member.logpmf(x) if hasattr(member, "logpmf") else member.logpdf(x)


def joint(model, family, x):
    logs = [log_density(FAMILIES[family][0](**one), x) for one in parameters(model)]
    return np.transpose(logs) + np.log(model.weights)


def classes(n=600):
    rng = np.random.default_rng(2)
    p = np.array([[0.1, 0.2, 0.3, 0.15, 0.8], [0.85, 0.7, 0.9, 0.6, 0.3]])
    return 1.0 * (rng.random((n, 5)) < p[rng.choice(2, n, p=[0.6, 0.4])])


def three_groups(n=300):
    return np.random.default_rng(3).normal(size=n) + np.arange(n) % 3 * 8


@pytest.mark.parametrize("family", FAMILIES)
def test_likelihood_and_predictions_are_scipys(family):
    x = draw(family)
    model = ef.mixture(x, family=family, components=2)
    logs = joint(model, family, x)
    rows = special.logsumexp(logs, axis=1)
    assert model.log_likelihood == pytest.approx(rows.sum(), rel=1e-11)
    assert model.aic == pytest.approx(2 * model.df - 2 * rows.sum())
    assert model.bic == pytest.approx(model.df * np.log(len(x)) - 2 * rows.sum())
    found = model.predict(x)
    assert_allclose(found.log_density, rows, rtol=1e-10, atol=1e-12)
    assert_allclose(found.posterior, special.softmax(logs, axis=1), atol=1e-11)
    assert_array_equal(found.component, logs.argmax(axis=1))
    assert np.ravel(model.components[0].mean)[0] < np.ravel(model.components[1].mean)[0]
    member, first, second = FAMILIES[family]
    truth = log_density(member(*first), x), log_density(member(*second), x) + np.log(2)
    assert model.log_likelihood > np.sum(np.logaddexp(*truth) - np.log(3))


@pytest.mark.parametrize("family", FAMILIES)
def test_an_em_step_changes_nothing(family):
    x = draw(family)
    model = ef.mixture(x, family=family, components=2)
    shares = special.softmax(joint(model, family, x), axis=1)
    assert_allclose(model.weights, shares.mean(axis=0), atol=1e-4)
    for one, w in zip(parameters(model), (shares / shares.sum(axis=0)).T, strict=True):
        if family == "mvnormal":
            pairs = [(one["mean"], w @ x), (one["cov"], np.cov(x.T, aweights=w, ddof=0))]
        elif family == "beta":
            logs = special.digamma([one["alpha"], one["beta"]]) - special.digamma(sum(one.values()))
            pairs = [(logs, [w @ np.log(x), w @ np.log1p(-x)])]
        elif family in ("normal", "lognormal"):
            y = x if family == "normal" else np.log(x)
            pairs = [(list(one.values()), [w @ y, np.sqrt(w @ (y - w @ y) ** 2)])]
        else:
            pairs = [(FAMILIES[family][0](**one).mean(), w @ x)]
        if family == "gamma":
            pairs.append((special.digamma(one["shape"]) - np.log(one["rate"]), w @ np.log(x)))
        for found, expected in pairs:
            assert_allclose(found, expected, rtol=2e-4, atol=2e-4)


@pytest.mark.parametrize(("family", "df"), [("normal", 5), ("normal(sd=1)", 3), ("mvnormal", 11)])
def test_counts_only_free_parameters(family, df):
    assert ef.mixture(draw(family), family=family, components=2).df == df


def test_latent_classes_are_a_fixed_point():
    x = classes()
    model = ef.mixture(x, family="bernoulli", components=2)
    p = np.array([one["p"] for one in parameters(model)])
    logs = stats.bernoulli.logpmf(x[:, None], p).sum(axis=2) + np.log(model.weights)
    shares = special.softmax(logs, axis=1)
    assert model.log_likelihood == pytest.approx(special.logsumexp(logs, axis=1).sum())
    assert_allclose(p, shares.T @ x / shares.sum(axis=0)[:, None], atol=1e-4)
    assert model.df == 11


def test_text_is_coded_in_order_and_short_lists_are_padded():
    table = pd.DataFrame({"size": list("smmlsm"), "paid": ["yes", "no", "no", "no", "no", "yes"]})
    model = ef.mixture(table, family="categorical", components=1)
    assert model.levels == {"size": ["l", "m", "s"], "paid": ["no", "yes"]}
    assert_allclose(parameters(model)[0]["p"], np.array([[1, 3, 2], [4, 2, 0]]) / 6)
    assert model.df == 3
    other = pd.DataFrame({"paid": ["yes", "no"], "size": ["s", "xl"]})
    with pytest.raises(ef.InputError, match="xl"):
        model.predict(other)
    assert_allclose(model.predict(other, unseen="missing").log_density, [np.log(1 / 9), np.nan])


def test_auto_takes_the_lowest_bic():
    x = three_groups()
    model = ef.mixture(x, family="normal")
    assert len(model.weights) == 3
    assert model.bic == pytest.approx(model.candidates["bic"].min())
    single = 2 * np.log(len(x)) - 2 * stats.norm.logpdf(x, x.mean(), x.std()).sum()
    assert model.candidates["bic"][0] == pytest.approx(single)


@pytest.mark.parametrize(("shift", "scale"), [(1e8, 1), (0, 1e-9), (0, 1e9)])
def test_units_do_not_matter(shift, scale):
    x = draw("normal")
    plain, moved = (ef.mixture(y, family="normal", components=2) for y in (x, shift + scale * x))
    assert moved.log_likelihood + len(x) * np.log(scale) == pytest.approx(plain.log_likelihood)
    assert_allclose(moved.weights, plain.weights, atol=1e-3)


def test_a_small_far_group_is_kept_and_ties_collapse_nothing():
    x = np.random.default_rng(4).normal(size=200)
    model = ef.mixture(np.r_[x, 49.9, 50, 50.1], family="normal", components=2)
    assert_allclose(model.weights, np.array([200, 3]) / 203)
    model = ef.mixture(np.r_[x, x + 6, [0.5] * 4], family="normal", components=2)
    assert min(one["sd"] for one in parameters(model)) > 0.8


def evidence(x, size, log_marginal):
    """The sum over all assignments of rows, for weights with a Dirichlet prior of 0.01 each."""
    members = np.eye(size)[np.array(list(itertools.product(range(size), repeat=len(x))))]
    counts, sums = members.sum(axis=1), x @ members
    logs = special.gammaln(counts + 0.01) - special.gammaln(0.01) + log_marginal(counts, sums)
    constant = special.gammaln(0.01 * size) - special.gammaln(0.01 * size + len(x))
    return special.logsumexp(logs.sum(axis=1)) + constant


@pytest.mark.parametrize(
    ("x", "most", "kept"),
    [
        ([0, 1, 2, 1, 30, 34, 28, 31], 1, 1),
        ([0, 1, 2, 1, 30, 34, 28, 31], 2, 2),
        ([0, 1, 2, 5, 9, 14, 18, 21], 2, 2),
        ([0, 1, 0, 20, 22, 25, 80, 90], 3, 3),
    ],
)
def test_the_bound_is_just_below_the_evidence(x, most, kept):
    def log_marginal(counts, sums):
        posterior = special.gammaln(2 + sums) - (2 + sums) * np.log(0.1 + counts)
        return posterior + 2 * np.log(0.1)

    x = np.array(x, dtype=float)
    model = ef.mixture(x, family="poisson", components=most, method="vb", prior="gamma(2, 0.1)")
    assert len(model.weights) == kept
    gap = evidence(x, kept, log_marginal) - special.gammaln(x + 1).sum() - model.elbo
    slack = special.gammaln(kept + 1) + 0.5 if kept > 1 else 1e-9  # the labels can be permuted
    assert -1e-9 < gap < slack


def test_one_variational_component_is_the_conjugate_posterior():
    x = draw("normal", 12)
    model = ef.mixture(x, family="normal", components=1, method="vb", prior="normalgamma(1,2,3,4)")
    marginal = stats.multivariate_t(np.ones(12), 4 / 3 * (np.eye(12) + 1 / 2), df=6)
    assert model.elbo == pytest.approx(marginal.logpdf(x), rel=1e-10)
    rate = 4 + 6 * x.var() + 12 / 14 * (x.mean() - 1) ** 2
    expected = {"mean": (2 + x.sum()) / 14, "count": 14, "shape": 9, "rate": rate}
    assert model.to_dict()["components"][0]["posterior"]["parameters"] == pytest.approx(expected)


def test_variational_bayes_empties_what_is_not_needed():
    x = three_groups()
    model = ef.mixture(x, family="normal", components=7, method="vb")
    assert (len(model.weights), model.emptied) == (3, 4)
    assert_allclose([one.mean for one in model.components], x.reshape(-1, 3).mean(0), atol=0.02)
    rows = special.logsumexp(joint(model, "normal", x), axis=1)
    assert model.log_likelihood == pytest.approx(rows.sum())
    assert model.elbo < model.log_likelihood


@pytest.mark.parametrize("method", ["em", "vb"])
def test_a_frequency_is_repeated_rows(method):
    x = draw("normal", 90)
    counts = np.random.default_rng(5).integers(0, 5, 90)
    options = {"family": "normal", "components": 2, "method": method}
    short = ef.mixture(x, frequency=counts, **options)
    long = ef.mixture(np.repeat(x, counts), **options)
    assert short.bic == pytest.approx(long.bic, abs=1e-3)
    assert short.elbo == pytest.approx(long.elbo, abs=1e-5)
    assert_allclose(short.predict(x).posterior, long.predict(x).posterior, atol=1e-3)


@pytest.mark.parametrize("method", ["em", "vb"])
def test_threads_change_nothing(method):
    x = draw("mvnormal", 30_000)
    options = {"family": "mvnormal", "components": 2, "method": method, "starts": 4}
    one, many = (ef.mixture(x, threads=threads, **options) for threads in (1, 3))
    assert one.to_dict() == many.to_dict()
    assert_array_equal(one.sample(30_000, threads=1), one.sample(30_000, threads=3))
    assert_array_equal(one.predict(x, threads=1).posterior, one.predict(x, threads=3).posterior)


def test_samples_follow_the_mixture():
    model = ef.mixture(draw("gamma"), family="gamma", components=2)
    members = [FAMILIES["gamma"][0](**one) for one in parameters(model)]
    rows = model.sample(20_000, seed=1).ravel()
    assert stats.kstest(rows, lambda x: model.weights @ [m.cdf(x) for m in members]).pvalue > 1e-3
    assert not np.array_equal(model.sample(5, seed=1), model.sample(5, seed=2))


def test_the_columns_of_a_sample_share_their_class():
    model = ef.mixture(classes(), family="bernoulli", components=2)
    states = np.array(list(itertools.product([0, 1], repeat=5)))
    p = np.array([one["p"] for one in parameters(model)])
    expected = 20_000 * stats.bernoulli.pmf(states[:, None], p).prod(axis=2) @ model.weights
    counts = np.bincount(model.sample(20_000).astype(int) @ 2 ** np.arange(4, -1, -1), minlength=32)
    assert stats.chisquare(counts, expected).pvalue > 1e-3


def test_the_command_fits_selected_rows_and_predicts_all(run, tmp_path):
    x = draw("poisson")
    table = pd.DataFrame({"x": np.r_[x, np.nan, 500], "id": range(302)})
    table.to_csv(tmp_path / "a.csv", index=False)
    options = ["--family", "poisson", "--components", "2", "--where", "id < 301", "--json"]
    found = json.loads(run("mixture", "a.csv", "x", *options, "--save", "m.json")[0])
    assert (found["n"], found["n_dropped"]) == (300, 1)
    logs = [
        np.log(one["weight"]) + stats.poisson.logpmf(table.x, one["parameters"]["rate"])
        for one in found["components"]
    ]
    assert found["log_likelihood"] == pytest.approx(special.logsumexp(logs, axis=0)[:300].sum())
    rows = pd.read_csv(io.StringIO(run("predict", "m.json", "a.csv", "--keep", "id")[0]))
    assert_array_equal(rows.id, table.id)
    assert_allclose(rows.log_density, special.logsumexp(logs, axis=0))
    assert_allclose(rows["probability[1]"], special.expit(logs[1] - logs[0]))
    assert_array_equal(rows.component, np.where(table.x.isna(), np.nan, logs[1] > logs[0]))


def test_an_impossible_row_has_no_component():
    model = ef.mixture(draw("poisson"), family="poisson", components=2)
    with pytest.warns(ef.ExpfamWarning) as caught:
        found = model.predict(np.array([-1, np.nan, 0]))
    assert "impossible" in [one.message.code for one in caught]
    assert_array_equal(found.log_density[:2], [-np.inf, np.nan])
    assert_array_equal(found.component, [-1, -1, 0])


def test_warns_of_a_boundary_and_of_too_many_parameters():
    x = np.r_[np.zeros(100), np.random.default_rng(6).poisson(30, 100)]
    assert "boundary" in codes(ef.mixture(x, family="poisson", components=2))
    assert "not_identified" in codes(ef.mixture(classes()[:, :2], family="bernoulli", components=2))


@pytest.mark.parametrize(
    ("values", "options", "status", "words"),
    [
        ("1 2 1 2 1 2", "poisson --components 3", 2, "distinct"),
        ("1 2 -3 4", "poisson --components 1", 2, "-3"),
        ("1 2 3 4", "poisson --components 0", 2, "components"),
        ("a b c d", "normal --components 1", 2, "amount"),
        ("1 2 3 4", "pareto --components 1", 2, "minimum"),
        ("5 5 5 5", "normal --components 1", 3, "amount"),
        ("1 1 1 2 2 2", "normal --components 2", 3, "collapse"),
    ],
)
def test_names_what_is_wrong(run, values, options, status, words):
    data = "\n".join(["amount", *values.split(), ""]).encode()
    out, err = run("mixture", "-", ".", "--family", *options.split(), stdin=data, status=status)
    assert not out
    assert words in err


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.memory
def test_memory_does_not_grow_with_rows_times_components():
    grown = int(subprocess.check_output([sys.executable, "-c", BOUNDED]))
    assert grown < 400_000 * 16 * 8 / 4


def test_counts_of_very_different_sizes_reach_their_peak():
    rng = np.random.default_rng(0)
    x = np.r_[rng.poisson(1, 300), rng.poisson(12, 200), 100_000]
    model = ef.mixture(x, family="poisson", components=3)
    assert_allclose([one.rate for one in model.components], [1, 12, 1e5], rtol=0.15)


@pytest.mark.parametrize("outliers", [[1e5], [1e12], [-1e4, 1e7]])
def test_outliers_neither_blur_variational_bayes_nor_pass_in_silence(outliers):
    rng = np.random.default_rng(0)
    x = np.r_[rng.normal(0, 1, 300), rng.normal(8, 1, 300), outliers]
    model = ef.mixture(x, family="normal", components=6, method="vb")
    main = [
        one for one, weight in zip(model.components, model.weights, strict=True) if weight > 0.3
    ]
    assert_allclose([(one.mean, one.sd) for one in main], [(0, 1), (8, 1)], atol=0.2)
    assert ("collapsed" in codes(ef.mixture(x, family="normal"))) == (len(outliers) == 1)


def test_one_value_rounded_in_two_ways_is_no_component():
    x = np.r_[np.random.default_rng(0).normal(size=200), [0.1] * 20, [np.float32(0.1)] * 20]
    assert min(one.sd for one in ef.mixture(x, family="normal").components) > 1e-3


def test_a_limit_on_components_may_pass_the_distinct_rows():
    assert (
        len(ef.mixture([0, 1, 1, 2] * 20, family="poisson", components=6, method="vb").weights) == 1
    )
