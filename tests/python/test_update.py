"""Conjugate updating, against Bayes' rule as SciPy computes it."""

import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special
from scipy import stats as st

import expfam as ef

COV = [[2, 0.6], [0.6, 1]]
GAMMA, INVGAMMA, BETA = "gamma(3, 2)", "invgamma(3, 2)", "beta(2.5, 3)"
NORMALGAMMA = "normalgamma(1, 2, 3, 4)"
COIN = {"likelihood": "bernoulli", "prior": "beta(2, 3)"}
mvn = st.multivariate_normal

# A likelihood, its prior, and SciPy's member at a point of the prior's space.
PAIRS = [
    ("bernoulli", BETA, st.bernoulli),
    ("binomial(n=7)", BETA, lambda p: st.binom(7, p)),
    ("geometric", BETA, lambda p: st.geom(p, -1)),
    ("negbinomial(r=2.5)", BETA, lambda p: st.nbinom(2.5, p)),
    ("categorical", "dirichlet([1, 2, 3])", lambda p: st.rv_discrete(values=(range(3), p))),
    ("multinomial(n=6)", "dirichlet([1, 2, 3])", lambda p: st.multinomial(6, p)),
    ("poisson", GAMMA, st.poisson),
    ("exponential", GAMMA, lambda t: st.expon(0, 1 / t)),
    ("exponential", INVGAMMA, lambda t: st.expon(0, t)),
    ("gamma(shape=2.5)", GAMMA, lambda t: st.gamma(2.5, 0, 1 / t)),
    ("gamma(shape=2.5)", INVGAMMA, lambda t: st.gamma(2.5, 0, t)),
    ("invgamma(shape=2.5)", GAMMA, lambda t: st.invgamma(2.5, 0, t)),
    ("pareto(minimum=3)", GAMMA, lambda t: st.pareto(t, 0, 3)),
    ("laplace(loc=3)", INVGAMMA, lambda t: st.laplace(3, t)),
    ("rayleigh", GAMMA, lambda t: st.rayleigh(0, t**-0.5)),
    ("rayleigh", INVGAMMA, lambda t: st.rayleigh(0, t**0.5)),
    ("weibull(shape=3)", GAMMA, lambda t: st.weibull_min(3, 0, t ** (-1 / 3))),
    ("weibull(shape=3)", INVGAMMA, lambda t: st.weibull_min(3, 0, t ** (1 / 3))),
    ("invgauss(mean=3)", GAMMA, lambda t: st.invgauss(3 / t, 0, t)),
    ("normal(mean=3)", GAMMA, lambda t: st.norm(3, t**-0.5)),
    ("normal(mean=3)", INVGAMMA, lambda t: st.norm(3, t**0.5)),
    ("normal(sd=2)", "normal(1, 3)", lambda m: st.norm(m, 2)),
    ("normal", NORMALGAMMA, lambda t: st.norm(t[0], t[1] ** -0.5)),
    ("lognormal(meanlog=1)", GAMMA, lambda t: st.lognorm(t**-0.5, 0, np.e)),
    ("lognormal(meanlog=1)", INVGAMMA, lambda t: st.lognorm(t**0.5, 0, np.e)),
    ("lognormal(sdlog=2)", "normal(1, 3)", lambda m: st.lognorm(2, 0, np.exp(m))),
    ("lognormal", NORMALGAMMA, lambda t: st.lognorm(t[1] ** -0.5, 0, np.exp(t[0]))),
    (f"mvnormal(cov={COV})", "mvnormal([1, 2], [[3, -1], [-1, 2]])", lambda m: mvn(m, COV)),
    ("mvnormal(mean=[1, 2])", f"invwishart(5, {COV})", lambda s: mvn([1, 2], s)),
    ("mvnormal(mean=[1, 2])", f"wishart(5, {COV})", lambda s: mvn([1, 2], np.linalg.inv(s))),
    ("mvnormal", f"normalinvwishart([1, 2], 2, 5, {COV})", lambda t: mvn(*t)),
]
# A likelihood, and the member at the centre of its canonical prior.
CANONICAL = {
    "bernoulli": "p=0.4",
    "binomial(n=7)": "p=0.4",
    "poisson": "rate=2",
    "geometric": "p=0.4",
    "negbinomial(r=2.5)": "p=0.4",
    "normal": "mean=1, sd=2",
    "normal(sd=2)": "mean=1",
    "normal(mean=1)": "sd=2",
    "lognormal": "meanlog=1, sdlog=0.5",
    "exponential": "rate=2",
    "gamma": "shape=3, rate=2",
    "gamma(rate=2)": "shape=3",
    "invgamma": "shape=3, scale=2",
    "chisq": "df=4",
    "beta": "alpha=2, beta=3",
    "invgauss": "mean=2, shape=3",
    "laplace(loc=1)": "scale=2",
    "weibull(shape=3)": "scale=2",
    "pareto(minimum=3)": "shape=2",
    "rayleigh": "scale=2",
    "vonmises": "mean=1, kappa=2",
    "vonmises(kappa=2)": "mean=1",
}
each_pair = pytest.mark.parametrize(
    ("likelihood", "prior", "member"), PAIRS, ids=[f"{a}-{b.split('(')[0]}" for a, b, _ in PAIRS]
)


def draw(belief, seed):
    """A point of a belief's space, and its log-density under any belief of that family."""

    def parts(d):
        v = list(d.parameters.values())
        return {
            "Beta": lambda: (st.beta(*v), None),
            "Gamma": lambda: (st.gamma(v[0], 0, 1 / v[1]), None),
            "InvGamma": lambda: (st.invgamma(v[0], 0, v[1]), None),
            "Normal": lambda: (st.norm(*v), None),
            "Dirichlet": lambda: (st.dirichlet(*v), None),
            "MvNormal": lambda: (mvn(*v), None),
            "Wishart": lambda: (st.wishart(*v), None),
            "InvWishart": lambda: (st.invwishart(*v), None),
            "NormalGamma": lambda: (
                st.gamma(v[2], 0, 1 / v[3]),
                lambda t: st.norm(v[0], (v[1] * t) ** -0.5),
            ),
            "NormalInvWishart": lambda: (st.invwishart(*v[2:]), lambda s: mvn(v[0], s / v[1])),
        }[type(d).__name__]()

    first, given = parts(belief)
    t = np.squeeze(first.rvs(random_state=seed))[()]
    m = given(t).rvs(random_state=seed) if given else None

    def density(d):
        first, given = parts(d)
        return first.logpdf(t) + (given(t).logpdf(m) if given else 0)

    return ((m, t) if given else t), density


def log_likelihood(d, x):
    return np.sum(d.logpmf(x) if hasattr(d, "logpmf") else d.logpdf(x))


def flat(result):
    values = getattr(result.posterior, "parameters", result.posterior).values()
    return np.concatenate([np.ravel(v) for v in values])


def check_any_split(x, tolerance, **model):
    whole = ef.update(x, **model)

    def check(result, evidence):
        assert_allclose(flat(result), flat(whole), rtol=tolerance)
        assert evidence == pytest.approx(whole.log_evidence, rel=tolerance)

    rng = np.random.default_rng(1)
    shards = np.split(rng.permutation(x), np.sort(rng.permutation(len(x) - 1)[:2] + 1))
    merged = ef.merge(ef.update(shard, **model) for shard in shards)
    assert merged.n == len(x)
    check(merged, merged.log_evidence)
    for pieces in (shards, rng.permutation(x)[:, None]):
        last = ef.update(pieces[0], **model)
        evidence = last.log_evidence
        for piece in pieces[1:]:
            before, last = last, ef.update(piece, prior=pickle.loads(pickle.dumps(last)))
            evidence += last.log_evidence
            assert last.n == len(piece)
            if len(piece) == 1 and before.predictive is not None:
                step = before.predictive.logpdf(piece[0])
                assert last.log_evidence == pytest.approx(step, rel=tolerance)
        check(last, evidence)
    counts = np.arange(len(x)) % 4
    weighted = ef.update(x, frequency=counts, **model)
    whole = ef.update(np.repeat(x, counts, axis=0), **model)
    assert weighted.n == counts.sum()
    check(weighted, weighted.log_evidence)


@each_pair
def test_bayes_rule_holds_at_every_member(likelihood, prior, member):
    x = member(draw(ef.dist(prior), 1)[0]).rvs(size=12, random_state=2)
    result = ef.update(x, likelihood=likelihood, prior=prior)
    for seed in range(3):
        point, density = draw(result.posterior, seed)
        joint = density(ef.dist(prior)) + log_likelihood(member(point), x)
        assert result.log_evidence == pytest.approx(joint - density(result.posterior), rel=1e-10)
    check_any_split(x, 1e-10, likelihood=likelihood, prior=prior)


@pytest.mark.parametrize("likelihood", CANONICAL)
def test_canonical_priors_take_any_split(likelihood):
    name, _, known = likelihood.rstrip(")").partition("(")
    centre = CANONICAL[likelihood]
    x = ef.dist(f"{name}({', '.join(filter(None, [known, centre]))})").sample(4, seed=3)
    check_any_split(x, 1e-6, likelihood=likelihood, prior=f"canonical(count=4, {centre})")


@pytest.mark.parametrize(
    ("likelihood", "centre", "named", "x"),
    [
        ("bernoulli", "p=0.25", "beta(1, 3)", [1, 1, 0]),
        ("poisson", "rate=2", "gamma(8, 4)", [0, 7, 3]),
        ("exponential", "rate=2", "gamma(5, 2)", [0.1, 7, 3]),
        ("normal(sd=2)", "mean=1", "normal(1, 1)", [-4, 7, 3]),
        ("normal", "mean=1, sd=2", "normalgamma(1, 4, 3.5, 8)", [-4, 7, 3]),
    ],
)
def test_canonical_priors_that_have_names(likelihood, centre, named, x):
    got = ef.update(x, likelihood=likelihood, prior=f"canonical(count=4, {centre})")
    want = ef.update(x, likelihood=likelihood, prior=named)
    assert got.log_evidence == pytest.approx(want.log_evidence, rel=1e-7)
    assert_allclose(*(next(iter(r.intervals.values())) for r in (got, want)), atol=1e-3)


def test_canonical_prior_of_a_gamma_against_quadrature():
    x = st.gamma(2, 0, 3).rvs(9, random_state=1)

    def kernel(a, n, logs, total):  # with the rate integrated out
        rate = special.gammaln(n * a + 1) - (n * a + 1) * np.log(total)
        return np.exp((a - 1) * logs - n * special.gammaln(a) + rate)

    def mass(sums, power=0, upper=200):
        return integrate.quad(lambda a: a**power * kernel(a, *sums), 0, upper, epsabs=0)[0]

    before = np.array([4, 4 * (special.digamma(3) - np.log(2)), 4 * 1.5])
    after = before + np.array([9, np.log(x).sum(), x.sum()])
    got = ef.update(x, likelihood="gamma", prior="canonical(count=4, shape=3, rate=2)")
    shape = got.intervals["shape"]
    assert got.log_evidence == pytest.approx(np.log(mass(after) / mass(before)), rel=1e-7)
    assert shape.mean == pytest.approx(mass(after, 1) / mass(after), rel=1e-6)
    assert mass(after, 0, shape.conf_high) / mass(after) == pytest.approx(0.975, abs=1e-4)


def test_canonical_prior_of_angles_against_quadrature():
    def mass(total, n):  # with the direction integrated out
        def kernel(k):
            return (
                k * special.i0e(k * abs(total)) / special.i0e(k) ** n * np.exp(k * (abs(total) - n))
            )

        return integrate.quad(kernel, 0, np.inf)[0] / (2 * np.pi) ** n

    x, before = np.array([0.3, 2]), 4 * special.i1(2) / special.i0(2) * np.exp(1j)
    got = ef.update(x, likelihood="vonmises", prior="canonical(count=4, mean=1, kappa=2)")
    evidence = np.log(mass(before + np.exp(1j * x).sum(), 6) / mass(before, 4))
    assert got.log_evidence == pytest.approx(evidence, abs=1e-6)


@pytest.mark.parametrize(
    ("likelihood", "prior"),
    [
        ("normal", "normalgamma({}, 2, 3, 4)"),
        ("normal(sd=2)", "normal({}, 3)"),
        ("normal(mean={})", GAMMA),
        ("laplace(loc={})", INVGAMMA),
        ("normal", "canonical(count=4, mean={}, sd=2)"),
    ],
)
def test_data_far_from_zero(likelihood, prior):
    x = np.random.default_rng(1).integers(-256, 256, 300) / 64
    results = []
    for shift in (0, 10**9):
        model = {"likelihood": likelihood.format(shift), "prior": prior.format(shift)}
        results.append(ef.merge(ef.update(part + shift, **model) for part in np.split(x, 3)))
    near, far = results
    assert far.log_evidence == pytest.approx(near.log_evidence, abs=1e-5)
    assert_allclose(*([c.sd for c in r.intervals.values()] for r in results), rtol=1e-5)


def test_trials_and_exposure():
    x, size, often = np.array([[0, 3, 5, 0, 40], [2, 9, 5, 0, 100], [1, 2, 3, 1, 2]])
    got = ef.update(x, trials=size, frequency=often, likelihood="binomial", prior=BETA)
    a, b = 2.5 + x @ often, 3 + (size - x) @ often
    evidence = often @ np.log(special.comb(size, x)) + special.betaln(a, b) - special.betaln(2.5, 3)
    assert_allclose([*flat(got), got.log_evidence], [a, b, evidence], rtol=1e-12)
    assert got.predictive.pdf(1) == pytest.approx(a / (a + b))
    got = ef.update(x, exposure=size / 4, frequency=often, likelihood="poisson", prior=GAMMA)
    a, b = 3 + x @ often, 2 + size @ often / 4
    joint = often @ st.poisson.logpmf(x, size / 4) + st.gamma.logpdf(1, 3, 0, 0.5)
    evidence = joint - st.gamma.logpdf(1, a, 0, 1 / b)
    assert_allclose([*flat(got), got.log_evidence], [a, b, evidence], rtol=1e-12)
    assert got.predictive.pdf(2) == pytest.approx(st.nbinom.pmf(2, a, b / (b + 1)))


@pytest.mark.parametrize("best", ["largest", "smallest"])
@pytest.mark.parametrize(
    ("likelihood", "prior", "truth", "mean"),
    [
        ("binomial(n=7)", BETA, st.binom(7, 0.3), lambda p: 7 * p),
        ("negbinomial(r=2)", BETA, st.nbinom(2, 0.3), lambda p: 2 * (1 - p) / p),
        ("poisson", GAMMA, st.poisson(3), lambda t: t),
        ("exponential", GAMMA, st.expon(), lambda t: 1 / t),
        ("gamma(shape=2)", INVGAMMA, st.gamma(2), lambda t: 2 * t),
        ("invgamma(shape=3)", GAMMA, st.invgamma(3), lambda t: t / 2),
        ("rayleigh", INVGAMMA, st.rayleigh(), lambda t: np.sqrt(t * np.pi / 2)),
        ("weibull(shape=3)", GAMMA, st.weibull_min(3), lambda t: special.gamma(4 / 3) / np.cbrt(t)),
        ("lognormal(sdlog=1)", "normal(0, 3)", st.lognorm(1), lambda m: np.exp(m + 0.5)),
        ("normal", NORMALGAMMA, st.norm(), lambda t: t[:, 0]),
    ],
)
def test_comparisons_against_monte_carlo(likelihood, prior, truth, mean, best):
    by = np.repeat(["a", "b", "c"], [15, 25, 60])
    x = truth.rvs(100, random_state=1)
    result = ef.update(x, by=by, likelihood=likelihood, prior=prior, best=best, control="b")
    groups = list(result.groups.values())
    means = np.array([mean(g.posterior.sample(100_000, seed=k)) for k, g in enumerate(groups)])
    score = means if best == "largest" else -means

    def check(got, draws):
        assert got == pytest.approx(draws.mean(), abs=4.5 * draws.std() / len(draws) ** 0.5 + 3e-5)

    for k, group in enumerate(groups):
        check(group.prob_best, score.argmax(0) == k)
        check(group.expected_loss, score.max(0) - score[k])
        if k == 1:
            assert group.difference is None
            continue
        check(group.prob_better, score[k] > score[1])
        contrasts = [(group.difference, means[k] - means[1]), (group.lift, means[k] / means[1] - 1)]
        assert (group.lift is None) == (likelihood == "normal")
        for got, draws in contrasts[: 1 if group.lift is None else 2]:
            check(got.mean, draws)
            check(got.sd**2, (draws - draws.mean()) ** 2)
            for level, end in ((0.025, got.conf_low), (0.5, got.median), (0.975, got.conf_high)):
                check(level, draws < end)


def test_thousands_of_groups():
    rng = np.random.default_rng(1)
    wins = rng.binomial(50, 0.3, 2000)
    result = ef.update(wins, by=np.arange(2000), likelihood="binomial(n=50)", prior="beta(1, 1)")
    assert list(result.groups) == [str(k) for k in range(2000)]
    grid = np.linspace(0.2, 0.99, 400)
    beliefs = st.beta(1 + np.arange(51)[:, None], 51 - np.arange(51)[:, None])
    leader = np.exp(beliefs.logcdf(grid)[wins].sum(0))
    chance = np.trapezoid(leader * beliefs.pdf(grid) / beliefs.cdf(grid), grid)[wins]
    loss = 50 * (0.2 + np.trapezoid(1 - leader, grid) - (1 + wins) / 52)
    assert_allclose([g.prob_best for g in result.groups.values()], chance, atol=1e-9)
    assert_allclose([g.expected_loss for g in result.groups.values()], loss, atol=1e-6)


@pytest.mark.parametrize(
    ("x", "likelihood", "prior"),
    [(1, "bernoulli", "beta(0.5, 0.5)"), (0, "poisson", "gamma(0.001, 0.001)")],
)
def test_groups_that_are_alike_and_at_an_end(x, likelihood, prior):
    b = ef.update([x, x], by=[1, 2], likelihood=likelihood, prior=prior, control=1).groups["2"]
    assert_allclose([b.prob_best, b.prob_better], 0.5, atol=1e-6)


def test_merging_counts_the_prior_and_each_row_once():
    base = ef.update([1, 1, 0], **COIN)
    north, south = ef.update([1, 0], prior=base), ef.update([0, 0, 0], prior=base)
    both = ef.merge(north, south)
    assert (both.n, *flat(both)) == (5, 5, 8)
    assert both.log_evidence == pytest.approx(special.betaln(5, 8) - special.betaln(4, 4))
    other = ef.update([1], likelihood="bernoulli", prior=ef.Beta(2.0, 3.0))
    assert (*flat(ef.merge(both, other)),) == (6, 8)
    for twice in [(base, base), (base, north), (both, south), (ef.merge(north, other), base)]:
        with pytest.raises(ef.InputError, match="has rows that an earlier state has"):
            ef.merge(*twice)
    with pytest.raises(ef.InputError, match=r"beta\(1, 1\).*beta\(2, 3\)"):
        ef.merge(base, ef.update([1], likelihood="bernoulli", prior="beta(1, 1)"))
    with pytest.raises(ef.InputError, match=r"geometric.*bernoulli"):
        ef.merge(base, ef.update([1], likelihood="geometric", prior="beta(2, 3)"))


def test_text_levels():
    model = {"likelihood": "categorical", "prior": "dirichlet([1, 1, 1])"}
    colours = {"x": ["red", "blue", "red", "green", "red", "green"]}
    assert (*flat(ef.update(colours, "x", **model)),) == (2, 3, 4)
    first = ef.update(colours, "x", levels=["red", "green", "blue"], **model)
    assert (*flat(ef.update({"x": ["blue"]}, "x", prior=first)),) == (4, 3, 3)
    with pytest.raises(ef.InputError, match="pink"):
        ef.update({"x": ["pink"]}, "x", prior=first)
    with pytest.raises(ef.InputError, match="--levels"):
        ef.update({"x": ["red", "blue"]}, "x", **model)


@pytest.mark.parametrize("levels", ["won,lost", "true,false", "1,2"])
def test_levels_say_what_0_and_1_are(run, levels):
    zero, one = levels.split(",")
    model = ["--likelihood", "bernoulli", "--prior", "beta(1, 1)", "--levels", levels, "--json"]
    out, _ = run("update", "-", "x", *model, stdin=f"x\n{zero}\n{zero}\n{one}\n".encode())
    assert json.loads(out)["posterior"]["parameters"] == {"alpha": 2, "beta": 3}


@pytest.mark.parametrize(
    ("x", "model", "message"),
    [
        ([1], {"likelihood": "poisson", "prior": BETA}, "beta is not a conjugate.*poisson"),
        ([1], {"likelihood": "studentt", "prior": BETA}, "not an exponential family"),
        ([1], {"likelihood": "weibull", "prior": GAMMA}, "shape is known"),
        ([1, np.nan, 0, 2], COIN, "is 2 in row 4"),
        ([1, 0.5], {"likelihood": "poisson", "prior": GAMMA}, "is 0.5 in row 2"),
        ([4, 2], {"likelihood": "pareto(minimum=3)", "prior": GAMMA}, "is 2 in row 2"),
        ([0, 2], {"likelihood": "categorical", "prior": "dirichlet([1, 1])"}, "is 2 in row 2"),
        ([1, 3], {"likelihood": "binomial", "prior": BETA, "trials": [2, 2]}, "is 3 in row 2"),
        ([1, 3], {"likelihood": "poisson", "prior": GAMMA, "exposure": [1, 0]}, "is 3 in row 2"),
    ],
)
def test_refusals(x, model, message):
    with pytest.raises(ef.InputError, match=message):
        ef.update(x, **model)
