"""Distributions as Python objects, and on the command line."""

import copy
import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import expfam as ef

COV = [[4, 1.2, -0.8], [1.2, 2, 0.3], [-0.8, 0.3, 1.5]]


def close(got, want, rtol=1e-11):
    np.testing.assert_allclose(got, want, rtol=rtol, atol=1e-300)
    assert np.shape(got) == np.shape(want)


def test_parameters_broadcast_against_points_as_in_scipy():
    shape, rate, x = (
        np.array([[0.5], [2], [30]]),
        np.array([1, 3]),
        np.arange(1, 5).reshape(4, 1, 1),
    )
    ours, theirs = ef.Gamma(shape, rate), stats.gamma(shape, scale=1 / rate)
    close(ours.logpdf(x), theirs.logpdf(x))
    close(ours.sf(2), theirs.sf(2))
    close(ours.quantile(x / 5), theirs.ppf(x / 5))
    close(ours.variance, theirs.var())
    close(ours.entropy, theirs.entropy())
    assert ours.sample().shape == (3, 2)
    assert ours.sample((7, 3, 2), seed=1).shape == (7, 3, 2)
    assert ours.fisher.shape == (3, 2, 2, 2)
    close(ef.Gamma(natural=ours.natural).mean, ours.mean)
    close(ef.kl(ours, ef.Gamma(2, 3))[1, 1], 0.0)


def test_vector_families_broadcast_too():
    n, p = np.array([5, 9]), np.array([[0.2, 0.8], [0.6, 0.4]])
    close(
        ef.Multinomial(n, p).logpdf([[1, 4], [3, 6]]),
        stats.multinomial(n, p).logpmf([[1, 4], [3, 6]]),
    )
    assert (ef.Multinomial(n, p).sample((50, 2), seed=1).sum(axis=-1) == n).all()
    means = np.array([[0, 0, 0], [1, 2, 3]])
    close(
        ef.MvNormal(means, COV).logpdf([1, 1, 1]),
        [stats.multivariate_normal(m, COV).logpdf([1, 1, 1]) for m in means],
    )


@pytest.mark.parametrize(
    "x",
    [
        [1, 2],
        np.array([1, 2], np.int8),
        np.array([1, 9, 2], np.float32)[::2],
        pd.Series([1, 2], dtype="Int64"),
        np.array([1, 2], ">f8"),
    ],
)
def test_points_may_be_any_array_of_numbers(x):
    close(ef.Poisson(3).pdf(x), stats.poisson(3).pmf([1, 2]))


def test_a_point_outside_the_support_is_an_ordinary_answer():
    d = ef.Binomial(4, 0.5)
    x = [-np.inf, -1, 1.5, 4, 5, np.inf, np.nan]
    close(d.pdf(x), [0, 0, 0, 1 / 16, 0, 0, np.nan])
    close(d.cdf(x), [0, 0, 5 / 16, 1, 1, 1, np.nan])
    close(d.cdf(np.ma.array([1, 2], mask=[0, 1])), [5 / 16, np.nan])
    assert ef.Dirichlet([1, 2]).logpdf([0.5, 0.6]) == -np.inf
    assert ef.Wishart(3, np.eye(2)).pdf([[1, 2], [2, 1]]) == 0
    assert d.pdf([]).shape == (0,)


def test_a_level_that_is_exactly_a_cdf_finds_its_count():
    assert ef.Binomial(5, 0.5).quantile([1 / 32, 0.5, 31 / 32]).tolist() == [0, 2, 4]
    assert ef.Binomial(5, 0.5).quantile(np.full(5000, 0.5))[0] == 2
    assert ef.Geometric(0.5).isf([0.5, 0.25]).tolist() == [0, 1]


def test_degenerate_members():
    assert ef.Bernoulli(0).quantile([0, 0.5, 1]).tolist() == [0, 0, 0]
    assert ef.Binomial(7, 1).sample(3, seed=1).tolist() == [7, 7, 7]
    assert ef.NegBinomial(2, 1).entropy == 0
    assert ef.Bernoulli(0).statistics(1) == [1]
    close(ef.VonMises(1, 0).cdf(1 + math.pi / 2), 0.75)
    close(ef.NegBinomial(r=2, natural=[-50]).logpdf(1), math.log(2) - 50)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: ef.Gamma([1, -2], 1), "shape must be positive and finite, not -2 (entry 1)"),
        (lambda: ef.Normal(0, math.nan), "sd"),
        (lambda: ef.Normal(0, 1, 2), "2 parameters: mean, sd"),
        (lambda: ef.Normal("0", 1), "must be a number"),
        (lambda: ef.Normal([1, 2], [1, 2, 3]), "(2,) and (3,) do not broadcast"),
        (lambda: ef.Categorical([0.3, 0.3]), "sum of 1, not 0.6"),
        (lambda: ef.Beta(expectation=[-0.1, -0.1]), "no member has this expectation"),
        (lambda: ef.Normal(0, 1).quantile([0.5, 2]), "levels from 0 to 1, not 2"),
        (lambda: ef.Dirichlet([1, 2]).cdf(0.5), "has no cdf"),
        (lambda: ef.Dirichlet([1, 2]).pdf([0.2, 0.3, 0.5]), "shape (2,)"),
        (lambda: ef.StudentT(3, 0, 1).natural, "not an exponential family"),
        (lambda: ef.Poisson(1).between(0.2, 0.8), "no probability"),
        (lambda: ef.Normal(0, 1).sample(2, seed=-1), "seed"),
        (lambda: ef.dist("normal(0 1)"), "expected a comma or ')' at '1)'"),
        (lambda: ef.dist("normal(" + "[" * 100_000), "nests more than 8 deep"),
    ],
)
def test_wrong_input_is_named(make, words):
    with pytest.raises(ef.InputError) as refusal:
        make()
    assert words in str(refusal.value)


@pytest.mark.parametrize(
    "d",
    [
        ef.Gamma(0.1, [1, 2]),
        ef.Normal(0, 1).between(1, None),
        ef.Bernoulli(natural=[-1000]),
        ef.Categorical(logits=[[-1000, 0], [0, 0]]),
        ef.estimate([0, 0], family="poisson").distribution,
    ],
)
def test_pickles_whole(d):
    for twin in (pickle.loads(pickle.dumps(d)), copy.deepcopy(d)):
        assert type(twin) is type(d)
        assert twin == d
        for x in (0, 1, 2):
            np.testing.assert_array_equal(twin.logpdf(x), d.logpdf(x))


def test_the_first_saved_format_still_opens():
    saved = (
        '{"format":"expfam distribution","format_version":1,"family":"bernoulli",'
        '"parameters":{"p":0.0},"batch":[],"logarithms":[-1000.0]}'
    )
    assert ef._distributions._restore(saved).logpdf(1) == -1000
    with pytest.raises(ef.InputError, match="newer"):
        ef._distributions._restore(saved.replace(":1,", ":2,"))


def test_prints_as_it_is_written():
    assert (
        repr(ef.Gamma(shape=2, scale=4).between(1, 3))
        == "Gamma(shape=2, rate=0.25).between(1.0, 3.0)"
    )
    assert ef.dist("MvNormal([0, .5], cov=[[2, 1], [1, 2]])") == ef.MvNormal(
        [0, 0.5], [[2, 1], [1, 2]]
    )
    assert ef.Lognormal is ef.LogNormal
    assert ef.Weibull(2, 3).shape == 2


def test_a_seed_settles_the_draws_and_none_does_not():
    d = ef.Beta(0.4, 3)
    assert (d.sample(100_000, seed=3, threads=1) == d.sample(100_000, seed=3, threads=3)).all()
    assert d.sample() != d.sample()
    assert d.sample(seed=np.random.default_rng(1)) == d.sample(seed=np.random.default_rng(1))


@pytest.mark.parametrize(
    "d",
    [
        ef.Gamma(0.02, 1),
        ef.Gamma(1e9, 1),
        ef.Beta(2.5, 7),
        ef.StudentT(0.3, 0, 1),
        ef.VonMises(0, 1e9),
        ef.Poisson(9.9),
        ef.Poisson(10),
        ef.Poisson(1e13),
        ef.Binomial(20, 0.5),
        ef.Binomial(1e12, 0.9),
        ef.Binomial(300, 0.034),
        ef.NegBinomial(0.1, 1e-6),
    ],
    ids=repr,
)
def test_many_draws_fit_the_cdf_with_and_without_a_table(d):
    count = 500_000
    batch = type(d)(*(np.full(count, value) for value in d.parameters.values()))
    for x in (d.sample(count, seed=1), batch.sample(seed=2)):
        levels = d.cdf(x)
        if (x == np.round(x)).all():
            levels -= np.random.default_rng(0).random(count) * d.pdf(x)
        assert stats.chisquare(np.histogram(levels, 200, (0, 1))[0]).pvalue > 1e-4


def test_draws_survive_shapes_that_underflow():
    assert np.isfinite(ef.InvWishart(1.1, np.eye(2)).sample(2000, seed=1)).all()
    shares = ef.Dirichlet([1e-4, 1e-4, 2e-4]).sample(20_000, seed=1)
    np.testing.assert_allclose(shares.mean(axis=0), [0.25, 0.25, 0.5], atol=0.02)


def test_conditioning_on_an_interval():
    ours, theirs = ef.Normal(1, 2).between(-1, 6), stats.truncnorm(-1, 2.5, 1, 2)
    close(
        [ours.mean, ours.variance, ours.entropy, ours.cdf(0), ours.isf(0.01)],
        [theirs.mean(), theirs.var(), theirs.entropy(), theirs.cdf(0), theirs.isf(0.01)],
    )
    close(ef.Normal(0, 1).between(1, 1 + 2**-30).cdf(1 + 2**-32), 0.25, 1e-8)
    close(ef.StudentT(1.5, 0, 1).between(1e50, None).mean, 3e50)
    assert ef.StudentT(1, 0, 1).between(0, None).mean == math.inf
    spike = ef.Gamma(0.001, 1).between(0, 1)  # by mpmath
    close([spike.variance, spike.entropy], [2.63888e-4, -992.887], 1e-5)
    assert ef.Poisson(3).between(1, 9).between(0, 4).bounds == (1, 4)


def test_marginals_and_conditionals_multiply_to_the_joint():
    joint = ef.MvNormal([1, -2, 0.5], COV)
    close(
        joint.marginal([2, 0]).logpdf([3, 0.1]) + joint.given({0: 0.1, 2: 3}).logpdf([-1]),
        joint.logpdf([0.1, -1, 3]),
    )


def test_command_reads_points_as_people_type_them(run):
    found = json.loads(
        run("dist", "Gamma(2, scale=.5)", "--cdf", "1, 2", "--isf", "0.5", "--json")[0]
    )
    close(found["cdf"], stats.gamma(2, scale=0.5).cdf([1, 2]))
    assert ef.dist(found) == ef.Gamma(2, 2)
    both = run(
        "dist", f"mvnormal([1,-2,0.5], {COV})", "--given", "{0: 3}", "--marginal", "[2]", "--json"
    )
    close(json.loads(both[0])["mean"], [0.1])
    pair = run("dist", "normalinvwishart([0], 1, 4, [[2]])", "--sample", "2", "--json")
    point = json.loads(pair[0])["sample"][0]
    again = run(
        "dist", "normalinvwishart([0], 1, 4, [[2]])", "--logpdf", json.dumps([point]), "--json"
    )
    assert json.loads(again[0])["logpdf"] == [ef.NormalInvWishart([0], 1, 4, [[2]]).logpdf(point)]


def test_command_draws_what_python_draws(run):
    lines = run("dist", "gamma(2, 3)", "--sample", "5", "--seed", "7")[0].split()
    assert lines[0] == "x"
    assert list(map(float, lines[1:])) == ef.Gamma(2, 3).sample(5, seed=7).tolist()
