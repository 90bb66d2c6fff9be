"""Factor models, Boltzmann machines, and the saved files of all latent models."""

import io
import itertools
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import expfam as ef

DATA = Path(__file__).resolve().parents[1] / "data"
ROW = pd.DataFrame(
    {"minutes": [11.1], "search": 0, "compare": 0, "reviews": 1, "basket": 0}
    | {"speed": 7.7, "layout": 6.5, "choice": 4.9, "price": 6.2}
)
PINNED = {  # the log-density of ROW, then its posterior
    "mixture": [-2.450090104771423, 0.9996990817755342, 0.00030091822446588295],
    "factor": [-6.357652884248492, 0.5674670686728873],
    "boltzmann": [-2.4531534876795345],
    "restricted": [-2.4994498341992246, 0.8547086547294743, 0.17844618080730432],
}


def codes(result):
    return [warning.code for warning in result.warnings]


def scores(n=300, d=7, k=2, seed=0):
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=(n, k)) @ rng.normal(size=(k, d))
    return (shared + rng.normal(size=(n, d))) * rng.uniform(0.5, 3, d) + np.arange(d)


def bits(n=500, d=5):
    return 1.0 * (scores(n, d, k=1, seed=1) > np.arange(d) + 0.3)


def states(d):
    return np.array(list(itertools.product([0.0, 1.0], repeat=d)))


def covariance(model):
    return model.loadings @ model.loadings.T + np.diag(model.noise_variance)


def log_weight(model, x):
    """A machine's log-density before it is normalised, with any hidden units summed out."""
    inputs = x @ model.couplings
    if model.method == "pcd":
        return x @ model.fields + np.logaddexp(0, inputs + model.hidden_fields).sum(axis=1)
    return x @ model.fields + (inputs * x).sum(axis=1) / 2


def assert_factor_maximum(model, x):
    """The gradient is 0, except that a noise variance of 0 may be pushed against its bound."""
    sigma, sd = covariance(model), x.std(axis=0)
    rows = stats.multivariate_normal(x.mean(axis=0), sigma).logpdf(x)
    assert model.log_likelihood == pytest.approx(rows.sum(), rel=1e-9)
    inverse = np.linalg.inv(sigma)
    slope = inverse @ (np.cov(x.T, ddof=0) - sigma) @ inverse
    assert_allclose(sd[:, None] * (slope @ model.loadings), 0, atol=1e-5)
    assert_allclose((np.diag(slope) * sd**2)[model.noise_variance > 0], 0, atol=1e-5)
    assert np.all(np.diag(slope) * sd**2 < 1e-5)
    found = model.predict(x)
    assert_allclose(found.log_density, rows, rtol=1e-8)
    assert_allclose(found.posterior, (x - x.mean(axis=0)) @ inverse @ model.loadings, atol=1e-8)


@pytest.mark.parametrize(("n", "d", "k"), [(300, 7, 1), (300, 7, 3), (12, 40, 2)])
def test_probabilistic_pca_has_its_closed_form(n, d, k):
    x = scores(n, d)
    values, vectors = np.linalg.eigh(np.cov(x.T, ddof=0))
    noise = values[:-k].mean()
    loadings = (vectors[:, -k:] * np.sqrt(values[-k:] - noise))[:, ::-1]
    model = ef.factor(x, components=k, noise="isotropic")
    assert_allclose(model.noise_variance, np.full(d, noise))
    assert_allclose(model.loadings, loadings * np.sign(1 / x.std(axis=0) @ loadings), atol=1e-8)
    rows = stats.multivariate_normal(x.mean(axis=0), covariance(model)).logpdf(x)
    assert model.log_likelihood == pytest.approx(rows.sum(), rel=1e-10)
    assert model.df == d + d * k - k * (k - 1) // 2 + 1


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("n", "d", "k"), [(300, 7, 2), (40, 8, 3), (20, 35, 2)])
def test_factor_analysis_is_at_a_maximum(n, d, k, seed):
    x = scores(n, d, seed=seed)
    model = ef.factor(x, components=k)
    assert_factor_maximum(model, x)
    assert model.df == 2 * d + d * k - k * (k - 1) // 2
    assert ("boundary" in codes(model)) == (model.noise_variance.min() == 0)
    assert np.all(1 / x.std(axis=0) @ model.loadings > 0)
    if model.noise_variance.min() > 0:
        gram = model.loadings.T / model.noise_variance @ model.loadings
        assert_allclose(gram, np.diag(np.sort(np.diag(gram))[::-1]), atol=1e-6 * gram.max())


def test_a_heywood_case_is_reached_exactly():
    target = np.array([[1, 0.8, 0.7], [0.8, 1, 0.4], [0.7, 0.4, 1]])  # 0.8 * 0.7 / 0.4 is over 1
    z = np.random.default_rng(2).normal(size=(100, 3))
    x = 10 * np.linalg.qr(z - z.mean(axis=0))[0] @ np.linalg.cholesky(target).T
    model = ef.factor(x, components=1)
    assert codes(model) == ["boundary"]
    assert_allclose(model.noise_variance, 1 - target[0] ** 2)
    assert_allclose(model.loadings[:, 0], target[0])
    assert_factor_maximum(model, x)


def test_factor_analysis_follows_the_units():
    x, units = scores(), np.logspace(-9, 9, 7)
    plain, scaled = ef.factor(x, components=2), ef.factor((x + 1e6) * units, components=2)
    assert_allclose(scaled.loadings / units[:, None], plain.loadings, atol=1e-5)
    assert scaled.log_likelihood == pytest.approx(plain.log_likelihood)


def test_too_many_factors_are_not_identified():
    x = scores(d=4)
    assert "not_identified" in codes(ef.factor(x, components=2))


def test_a_factor_models_samples_are_normal_with_its_covariance():
    model = ef.factor(scores(), components=2)
    z = np.linalg.solve(
        np.linalg.cholesky(covariance(model)), (model.sample(40_000) - model.mean).T
    )
    assert_allclose(z @ z.T / 40_000, np.eye(7), atol=0.03)
    assert stats.kstest((z**2).sum(axis=0), stats.chi2(7).cdf).pvalue > 1e-3


@pytest.mark.parametrize(("d", "ridge"), [(2, 0), (5, 0), (13, 0), (5, 0.1)])
def test_an_exact_machine_matches_the_pairwise_shares(d, ridge):
    x, every = bits(d=d), states(d)
    model = ef.boltzmann(x, lambda_=ridge)
    logs = log_weight(model, every)
    shares = every.T * special.softmax(logs) @ every
    assert_allclose(x.T @ x / len(x) - shares, ridge * model.couplings, atol=1e-7)
    assert model.log_partition == pytest.approx(special.logsumexp(logs), rel=1e-11)
    rows = log_weight(model, x) - special.logsumexp(logs)
    assert model.log_likelihood == pytest.approx(rows.sum(), rel=1e-11)
    assert_allclose(model.predict(x).log_density, rows)
    assert (model.method, model.df) == ("exact", d * (d + 1) // 2)


@pytest.mark.parametrize("ridge", [0, 0.1])
def test_the_pseudo_likelihood_has_no_slope(ridge):
    x = bits()
    model = ef.boltzmann(x, method="pseudo", lambda_=ridge)
    residuals = (x - special.expit(model.fields + x @ model.couplings)) / len(x)
    slope = x.T @ residuals + residuals.T @ x
    np.fill_diagonal(slope, residuals.sum(axis=0))
    assert_allclose(slope / 2, ridge * model.couplings, atol=1e-6)  # each is in two conditionals
    rows = log_weight(model, x) - special.logsumexp(log_weight(model, states(5)))
    assert model.log_likelihood == pytest.approx(rows.sum())


def test_annealing_agrees_with_enumeration():
    model = ef.boltzmann(x := bits(1000, 26), lambda_=0.01)
    half, fields, couplings = states(13), model.fields, model.couplings
    left, right = (
        half @ fields[part] + (half @ couplings[part, part] * half).sum(axis=1) / 2
        for part in (slice(13), slice(13, 26))
    )
    across = half @ couplings[:13, 13:]
    exact = np.log(
        sum(
            np.exp(right + across[i : i + 32] @ half.T).sum(axis=1) @ np.exp(left[i : i + 32])
            for i in range(0, 2**13, 32)
        )
    )
    assert model.method == "pseudo"
    assert 0 < model.log_partition_std_error <= 0.1
    assert abs(model.log_partition - exact) < 4 * model.log_partition_std_error
    assert model.log_likelihood_std_error == pytest.approx(1000 * model.log_partition_std_error)
    assert model.log_likelihood == pytest.approx(np.sum(log_weight(model, x) - model.log_partition))


@pytest.mark.parametrize("hidden", [2, 8])
def test_a_restricted_machine_is_normalised_and_learns(hidden):
    x = bits()
    model = ef.boltzmann(x, hidden=hidden)
    rows = log_weight(model, x) - special.logsumexp(log_weight(model, states(5)))
    assert model.log_likelihood == pytest.approx(rows.sum(), rel=1e-10)
    found = model.predict(x)
    assert_allclose(found.log_density, rows)
    assert_allclose(found.posterior, special.expit(x @ model.couplings + model.hidden_fields))
    independent = stats.bernoulli.logpmf(x, x.mean(axis=0)).sum()
    saturated = -len(x) * stats.entropy(np.unique(x, axis=0, return_counts=True)[1])
    assert (independent + saturated) / 2 < model.log_likelihood < saturated


@pytest.mark.parametrize("hidden", [0, 2, 8])
def test_a_machines_samples_have_its_frequencies(hidden):
    model = ef.boltzmann(bits(), hidden=hidden)
    counts = np.bincount(model.sample(40_000).astype(int) @ 2 ** np.arange(4, -1, -1), minlength=32)
    expected = 40_000 * special.softmax(log_weight(model, states(5)))
    assert stats.chisquare(counts, expected).pvalue > 1e-3


def test_a_pair_that_never_occurs_gives_the_limit(tmp_path):
    x, counts = states(2)[:3], np.array([5, 3, 2])
    model = ef.boltzmann(x, frequency=counts)
    assert codes(model) == ["boundary"]
    assert np.isnan(model.couplings[0, 1])
    assert_allclose(model.fields, np.log([2 / 5, 3 / 5]), atol=1e-6)
    assert model.log_likelihood == pytest.approx(counts @ np.log(counts / 10))
    model.save(tmp_path / "m.json")
    model = ef.load(tmp_path / "m.json")
    assert_allclose(np.exp(model.predict(states(2)).log_density), [0.5, 0.3, 0.2, 0], atol=1e-6)
    assert model.sample(5000).sum(axis=1).max() == 1
    with pytest.raises(ef.NoAnswerError, match="lambda"):
        ef.boltzmann(x, frequency=counts, method="pseudo")
    assert np.isfinite(ef.boltzmann(x, frequency=counts, lambda_=0.1).couplings).all()


def test_the_command_reads_and_draws_words(run, tmp_path):
    x = bits(d=3)
    table = pd.DataFrame({"a": np.where(x[:, 0], "yes", "no"), "b": x[:, 1] > 0, "c": x[:, 2]})
    table.to_csv(tmp_path / "a.csv", index=False)
    found = json.loads(run("boltzmann", "a.csv", ".", "--json", "--save", "m.json")[0])
    assert_allclose(found["couplings"], ef.boltzmann(x).couplings)
    rows = pd.read_csv(io.StringIO(run("sample", "m.json", "--n", "50", "--seed", "4")[0]))
    expected = ef.load(tmp_path / "m.json").sample(50, seed=4)
    assert_array_equal(np.c_[rows.a == "yes", rows.b, rows.c], expected)


FITS = {
    "mixture": lambda x, **more: ef.mixture(x, family="bernoulli", components=2, **more),
    "vb": lambda x, **more: ef.mixture(x, family="bernoulli", components=3, method="vb", **more),
    "factor": lambda x, **more: ef.factor(x, components=1, **more),
    "isotropic": lambda x, **more: ef.factor(x, components=2, noise="isotropic", **more),
    "exact": ef.boltzmann,
    "pseudo": lambda x, **more: ef.boltzmann(x, method="pseudo", **more),
    "restricted": lambda x, **more: ef.boltzmann(x, hidden=2, **more),
}


@pytest.mark.parametrize("kind", FITS)
def test_a_frequency_is_repeated_rows(kind):
    x = bits()
    rows, counts = np.unique(x, axis=0, return_counts=True)
    short, long = FITS[kind](rows, frequency=counts), FITS[kind](x)
    slack = 3 if kind == "restricted" else 1e-3
    assert short.log_likelihood == pytest.approx(long.log_likelihood, abs=slack)
    assert short.bic == pytest.approx(long.bic, abs=2 * slack)


@pytest.mark.parametrize("kind", FITS)
def test_threads_change_nothing(kind):
    x = bits(20_000, 8)
    one, many = FITS[kind](x, threads=1), FITS[kind](x, threads=3)
    assert one.to_dict() == many.to_dict()
    assert_array_equal(one.sample(20_000, threads=1), one.sample(20_000, threads=3))


@pytest.mark.parametrize("kind", FITS)
def test_rows_with_missing_values_are_dropped(kind):
    table = pd.DataFrame(bits(), columns=list("abcde"))
    table.iloc[0, 1] = table.iloc[1, 4] = np.nan
    model = FITS[kind](table)
    assert (model.n, model.n_dropped) == (498, 2)
    assert model.log_likelihood == pytest.approx(FITS[kind](table[2:]).log_likelihood)
    found = model.predict(table[list("edcba")])
    assert np.isnan(np.c_[found.log_density, found.posterior][:2]).all()
    assert found.log_density[2:].sum() == pytest.approx(model.log_likelihood)


def test_a_column_is_judged_by_all_its_rows():
    table = pd.DataFrame(np.tile(bits(), (150, 1)), columns=list("abcde")).assign(e=0)
    with pytest.raises(ef.NoAnswerError, match="'e' is constant"):
        ef.boltzmann(table, ".")
    table.loc[70_000:, "e"] = 1
    model = ef.boltzmann(table, ".")
    assert model.predict(table).log_density.sum() == pytest.approx(model.log_likelihood, rel=1e-10)
    table.loc[70_123, "c"] = 2
    with pytest.raises(ef.InputError, match="'c' is not binary: it is 2 in row 70124"):
        ef.boltzmann(table, ".")


@pytest.mark.parametrize("kind", FITS)
def test_saving_and_pickling_lose_nothing(kind, tmp_path):
    model = FITS[kind](x := bits())
    model.save(tmp_path / "m.json")
    for copy in (ef.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(model))):
        assert (type(copy), repr(copy)) == (type(model), repr(model))
        assert copy.to_dict() == model.to_dict()
        for found, expected in zip(copy.predict(x), model.predict(x), strict=True):
            assert_array_equal(found, expected)
        assert_array_equal(copy.sample(50, seed=1), model.sample(50, seed=1))


@pytest.mark.parametrize(
    ("command", "third", "status", "words"),
    [
        ("factor --components 1", "7 7 7 7 7 7", 3, "third"),
        ("factor --components 1", "0 1 0 1 1 0", 3, "bound"),
        ("factor --components 1", "a b c a b c", 2, "third"),
        ("factor --components 4", "1 5 2 8 3 4", 2, "3 columns"),
        ("boltzmann", "1 1 1 1 1 1", 3, "third"),
        ("boltzmann", "0 1 2 0 1 0", 2, "third"),
        ("boltzmann", "a b c a b c", 2, "third"),
    ],
)
def test_names_what_is_wrong(run, command, third, status, words):
    rows = map(",".join, zip("010110", "001101", third.split(), strict=True))
    data = "\n".join(["first,second,third", *rows, ""]).encode()
    name, *options = command.split()
    out, err = run(name, "-", ".", *options, stdin=data, status=status)
    assert not out
    assert words in err


@pytest.mark.parametrize("kind", PINNED)
def test_files_of_the_first_format_always_open(run, kind):
    path = DATA / f"{kind}-1.json"
    found = ef.load(path).predict(ROW)
    assert_allclose(np.c_[found.log_density, found.posterior], [PINNED[kind]], rtol=1e-12)
    out = run("predict", path, "-", stdin=ROW.to_csv(index=False).encode())[0]
    rows = pd.read_csv(io.StringIO(out)).drop(columns="component", errors="ignore")
    assert_allclose(rows, [PINNED[kind]], rtol=1e-12)


@pytest.mark.parametrize("kind", PINNED)
def test_predicting_needs_the_fits_columns(kind):
    model = ef.load(DATA / f"{kind}-1.json")
    with pytest.raises(ef.InputError, match=model.columns[0]):
        model.predict(ROW.drop(columns=model.columns[0]))
    with pytest.raises(ef.InputError, match="column"):
        model.predict(np.zeros((2, 6)))


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [
        ("mixture", '"format_version":1', '"format_version":99'),
        ("mixture", '"model":"mixture"', '"model":"other"'),
        ("mixture", '"weight":0.66', '"weight":-0.66'),
        ("mixture", '"weight":0.66', '"weight":0.96'),
        ("mixture", '"sd":2.9', '"sd":-2.9'),
        ("mixture", '["minutes"]', '["minutes","speed"]'),
        ("mixture", '"dated":[false]}', '"dated":[fa'),
        ("factor", '"noise_variance":[', '"noise_variance":[-'),
        ("factor", '"mean":[', '"mean":[1,'),
        ("factor", '"loadings":[[', '"loadings":[[1,'),
        ("factor", '"loadings"', '"other"'),
        ("boltzmann", '"fields":[', '"fields":[1,'),
        ("boltzmann", '"couplings":[[0.0,1.3', '"couplings":[[0.0,5.3'),
        ("boltzmann", '"fields":[-0.6348539355001404', '"fields":[null'),
        ("restricted", '"hidden_fields":[', '"hidden_fields":[1,'),
    ],
)
def test_a_damaged_file_is_refused_by_name(tmp_path, kind, old, new):
    text = (DATA / f"{kind}-1.json").read_text()
    assert old in text
    (tmp_path / "edited.json").write_text(text.replace(old, new))
    with pytest.raises(ef.InputError, match="edited"):
        ef.load(tmp_path / "edited.json")


@pytest.mark.parametrize("seed", range(3))
def test_a_restricted_machine_keeps_the_shares_of_modes_that_chains_cannot_leave(seed):
    rng = np.random.default_rng(0)
    x = (rng.random((1000, 1)) < 0.5) ^ (rng.random((1000, 40)) < 0.05)
    truth = -np.log(2) - 40 * stats.bernoulli(0.05).entropy()
    assert ef.boltzmann(1.0 * x, hidden=16, seed=seed).log_likelihood / 1000 > truth - 1
