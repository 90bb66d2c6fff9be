"""Divergences that have no closed form, or whose closed form is treacherous."""

import math

import numpy as np
import pytest

import expfam as ef

INF = math.inf


# The finite values are by mpmath's quadrature, or from moments.
@pytest.mark.parametrize(
    ("p", "q", "want"),
    [
        ("studentt(3, 0, 1)", "normal(0, 1)", 0.645461),
        ("studentt(2, 0, 1)", "normal(0, 1)", INF),
        ("studentt(1, 0, 1)", "laplace(0, 1)", INF),
        ("pareto(1, 3)", "normal(0, 1)", 2.184217),
        ("pareto(0.186, 16.2)", "weibull(8, 7.62)", 28.914),
        ("lognormal(0, 10)", "normal(0, 1)", math.exp(200) / 2),
        ("gamma(0.001, 1)", "exponential(1)", 992.668),
        ("chisq(457)", "weibull(246, 0.7)", INF),
        ("gamma(0.9, 1)", "invgamma(2, 10)", INF),
        ("beta(0.5, 0.5)", "normal(0.5, 0.3)", 0.650975),
        ("beta(2, 0.9)", "normal(0.5, 0.3)", 0.460202),
        ("normal(0, 1)", "studentt(1e6, 0, 1)", 1.75e-12),
        ("binomial(1e6, 1e-6)", "poisson(1)", 2.5e-13),
        ("normal(1e9, 1)", "normal(1000000001, 2)", math.log(2) - 0.25),
        (
            "mvstudentt(30, [0, 0], [[1, 0], [0, 1]])",
            "mvnormal([0, 0], [[1, 0], [0, 1]])",
            0.0047619,
        ),
        ("mvstudentt(2, [0, 0], [[1, 0], [0, 1]])", "mvnormal([0, 0], [[1, 0], [0, 1]])", INF),
        ("multinomial(3, [0.5, 0.5])", "multinomial(4, [0.5, 0.5])", INF),
        ("poisson(2)", "gamma(2, 1)", INF),
    ],
)
def test_kl(p, q, want):
    assert ef.kl(p, q) == pytest.approx(want, rel=2e-5, abs=0)


@pytest.mark.parametrize(
    ("p", "q", "alpha", "want"),
    [
        ("beta(2, 0.9)", "normal(0.5, 0.3)", 1.5, 0.658362),
        ("beta(0.5, 0.5)", "normal(0.5, 0.3)", 0.5, 0.310838),
        ("geometric(0.25)", "poisson(3)", 1.0001, INF),
        ("gamma(2, 1)", "lognormal(0, 1)", 1.001, INF),
        ("exponential(1)", "weibull(1.001, 1)", 2, INF),
        ("categorical([0, 0.5, 0.5])", "categorical([0, 0.25, 0.75])", 2, math.log(4 / 3)),
        ("weibull(50, 2.9e6)", "weibull(50, 2.929e6)", 2, -math.log(1.01**-50 * (2 - 1.01**-50))),
        ("bernoulli(0)", "bernoulli(1)", 0.5, INF),
    ],
)
def test_renyi(p, q, alpha, want):
    assert ef.renyi(p, q, alpha) == pytest.approx(want, rel=2e-5)


@pytest.mark.parametrize(
    ("p", "q"),
    [
        ("gamma(1, 2)", "exponential(2)"),
        ("geometric(0.3)", "negbinomial(1, 0.3)"),
        ("vonmises(0, 2)", f"vonmises({2 * math.pi}, 2)"),
    ],
)
def test_one_distribution_under_two_names(p, q):
    found = ef.divergence(p, q, 2)
    assert max(found.kl, found.reverse_kl, found.renyi) < 1e-25
    assert max(found.tv, found.hellinger) < 1e-13


def test_total_variation_of_a_spike_and_on_a_circle():
    assert ef.tv("normal(5, 1e-20)", "laplace(0, 1)") == pytest.approx(1)
    assert ef.tv("vonmises(3, 2)", f"vonmises({3.5 - 2 * math.pi}, 2)") == pytest.approx(
        ef.tv("vonmises(0, 2)", "vonmises(0.5, 2)"), 1e-12
    )
    part = ef.Normal(0, 1).between(-1, 2)
    assert ef.tv(part, "normal(0, 1)") == pytest.approx(
        ef.Normal(0, 1).cdf(-1) + ef.Normal(0, 1).sf(2), 1e-12
    )


@pytest.mark.parametrize(
    ("p", "q"),
    [
        ("poisson(0.4)", "poisson(0.6)"),
        ("lognormal(-1, 2)", "lognormal(-2, 11)"),
        ("gamma(3, 2)", "gamma(0.5, 1)"),
        ("beta(0.7, 0.6)", "beta(0.5, 0.4)"),
        ("negbinomial(2, 0.001)", "negbinomial(2, 0.0009)"),
    ],
)
def test_quadrature_agrees_with_the_closed_forms(p, q):
    closed = ef.divergence(p, q, 3)
    summed = ef.divergence(ef.dist(p).between(), ef.dist(q).between(), 3)
    for key in ("kl", "reverse_kl", "cross_entropy", "tv", "hellinger", "renyi"):
        assert getattr(summed, key) == pytest.approx(getattr(closed, key), 1e-9)


def test_total_variation_sees_a_narrow_bulk_inside_a_wide_one():
    p, q = ef.Normal(2, 30), ef.StudentT(0.05, 0, 0.02)
    edges = np.sinh(np.linspace(-12, 12, 400_001)) / 100
    overlap = np.minimum(np.diff(p.cdf(edges)), np.diff(q.cdf(edges))).sum()
    assert ef.tv(p, q) == pytest.approx(1 - overlap, 1e-7)


def test_monte_carlo_states_its_error():
    found = ef.divergence("mvnormal([0], [[1]])", "mvnormal([1.5], [[4]])")
    assert list(found.std_errors) == ["tv"]
    assert (
        abs(found.tv - ef.tv("normal(0, 1)", "normal(1.5, 2)")) < 4 * found.std_errors["tv"] < 0.004
    )
    with pytest.warns(ef.ExpfamWarning, match="standard error"):
        ef.tv("dirichlet([1, 2])", "dirichlet([2, 2])")


def test_few_counts_are_summed_exactly():
    vectors = ef.divergence(
        "dirichletmultinomial(12, [2, 3])", "multinomial(12, [0.4, 0.6])", 2
    ).to_dict()
    numbers = ef.divergence("betabinomial(12, 2, 3)", "binomial(12, 0.4)", 2).to_dict()
    for key in ("kl", "reverse_kl", "cross_entropy", "tv", "hellinger", "renyi"):
        assert vectors[key] == pytest.approx(numbers[key], 1e-12)


@pytest.mark.parametrize(
    "ask",
    [
        lambda: ef.tv("gamma(1e-4, 1)", "gamma(2e-4, 1)"),
        lambda: ef.kl(ef.VonMises(3, 2).between(3.2, 4), "vonmises(-3, 2)"),
        lambda: ef.renyi("mvstudentt(3, [0], [[1]])", "mvstudentt(5, [0], [[1]])", 2),
    ],
)
def test_what_cannot_be_computed_is_refused(ask):
    with pytest.raises(ef.NoAnswerError):
        ask()
