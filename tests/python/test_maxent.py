"""Maximum entropy on a finite support and on an interval."""

import json
import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import expfam as ef

DIE = np.arange(1.0, 7)
INF = math.inf
FEATURES = {
    "x": lambda x: x,
    "x^2": lambda x: x**2,
    "x^3": lambda x: x**3,
    "log(x)": np.log,
    "1/x": lambda x: 1 / x,
    "x>2": lambda x: 1.0 * (x > 2),
}


def codes(result):
    return [warning.code for warning in result.warnings]


def powers(x, count):
    return {f"x^{k}": x**k for k in range(1, count + 1)}


def means(features, p):
    return {name: values @ p for name, values in features.items()}


def programme(features, targets, cost):
    rows = [np.ones(len(cost)), *features.values()]
    return optimize.linprog(cost, A_eq=rows, b_eq=[1, *targets.values()])


def test_the_command_solves_jaynes_die(run):
    natural = optimize.brentq(lambda t: special.softmax(t * DIE) @ DIE - 4.5, 0, 2, xtol=1e-15)
    p = special.softmax(natural * DIE)
    arguments = ["maxent", "--support", "[1,2,3,4,5,6]", "--moment", "x=4.5"]
    found = json.loads(run(*arguments, "--json")[0])
    assert_allclose(found["probabilities"], p, rtol=1e-11)
    assert_allclose(found["natural"], [natural], rtol=1e-11)
    assert found["log_partition"] == pytest.approx(special.logsumexp(natural * DIE), rel=1e-11)
    assert found["entropy"] == pytest.approx(stats.entropy(p), rel=1e-11)
    assert f"{natural:.7g}" in run(*arguments)[0]


@pytest.mark.parametrize("seed", range(30))
def test_recovers_natural_parameters(seed):
    rng = np.random.default_rng(seed)
    x = rng.permutation(np.r_[1, 3, rng.uniform(0.2, 5, rng.integers(8, 200))])
    names = rng.choice(list(FEATURES), rng.integers(1, 5), replace=False).tolist()
    features = {name: FEATURES[name](x) for name in names}
    matrix = np.array(list(features.values()))
    natural = rng.normal(size=len(names)) / matrix.std(axis=1)
    base = rng.lognormal(size=len(x)) if seed % 2 else None
    logs = natural @ matrix + (0 if base is None else np.log(base))
    p = special.softmax(logs)
    found = ef.maxent(x, means(features, p), base=base)
    assert_allclose(found.probabilities, p, rtol=1e-7)
    assert_allclose(found.natural, natural, rtol=1e-6)
    assert found.log_partition == pytest.approx(special.logsumexp(logs), abs=1e-6)
    assert found.entropy == pytest.approx(stats.entropy(p), abs=1e-9)
    assert codes(found) == []


@pytest.mark.parametrize(("centre", "count"), [(1e3, 2), (1e4, 2), (-1e5, 2), (100, 4), (1e9, 1)])
def test_a_support_far_from_zero(centre, count):
    z = np.arange(-10.0, 11)
    p = special.softmax(0.2 * z - (0.03 * z**2 if count > 1 else 0))
    found = ef.maxent(centre + z, means(powers(centre + z, count), p))
    assert_allclose(found.probabilities, p, rtol=1e-5)
    assert codes(found) == []


@pytest.mark.parametrize("unit", [1e-100, 1e-8, 1e8, 1e100])
def test_the_unit_of_x_does_not_matter(unit):
    p = special.softmax(DIE - 0.2 * DIE**2)
    found = ef.maxent(unit * DIE, means(powers(unit * DIE, 2), p))
    assert_allclose(found.natural, [1 / unit, -0.2 / unit**2], rtol=1e-9)


@pytest.mark.parametrize("natural", [-10, -18, -25])
def test_a_target_near_the_boundary_is_not_on_it(natural):
    x = DIE - 1
    p = special.softmax(natural * x)
    found = ef.maxent(x, {"x": p @ x})
    assert_allclose(found.natural, [natural], rtol=1e-8)
    assert codes(found) == []


def test_tails_that_underflow_are_no_boundary():
    x = np.arange(-500.0, 501)
    found = ef.maxent(x, ["x=3", "x^2=13"])
    assert_allclose(found.probabilities, stats.norm(3, 2).pdf(x), rtol=1e-7, atol=1e-200)
    assert codes(found) == []


@pytest.mark.parametrize("size", [100, 10_000, 100_000])
@pytest.mark.parametrize("seed", range(5))
def test_a_wide_support(size, seed):
    x = np.arange(float(size))
    natural = [1, -0.1, 0.01, -0.001] * np.random.default_rng(seed).uniform(0.7, 1.3, 4)
    p = special.softmax(np.dot(natural, list(powers(x, 4).values())))
    assert_allclose(ef.maxent(x, means(powers(x, 4), p)).natural, natural, rtol=1e-5)


def test_a_far_point_keeps_a_tiny_chance_that_moves_a_moment():
    x = np.append(np.arange(20.0), 1e5)
    p = np.append(special.softmax(-x[:-1] / 4), 1e-10)
    found = ef.maxent(x, means(powers(x, 2), p / p.sum()))
    assert_allclose(found.probabilities[-1], 1e-10, rtol=1e-3)


def test_a_far_point_counts_beside_near_ones_that_are_rarer_still():
    x = np.array([-1, 0, 1, 1e7])
    p = ef.maxent(x, {"x": 0}, base=[1e-30, 1, 1e-30, 1e-24]).probabilities
    assert abs(p @ x) < 1e-9 * (p @ abs(x))


def test_lost_digits_are_not_taken_for_a_missing_maximum():
    line = (-np.inf, np.inf)
    with pytest.raises(ef.NoAnswerError, match="lose their digits"):
        ef.maxent(moments={"x": 1e6, "x^2": 1e12 + 1}, interval=line)
    found = ef.maxent(moments={"x": 1e6, "(x - 1e6)^2": 1}, interval=line)
    assert found.entropy == pytest.approx(stats.norm().entropy())


def test_no_moments_give_the_base():
    assert_allclose(ef.maxent(DIE).probabilities, 1 / 6)
    found = ef.maxent(DIE, base=DIE)
    assert_allclose(found.probabilities, DIE / 21)
    assert found.log_partition == pytest.approx(math.log(21))


def test_a_base_as_numbers_or_as_an_expression(run):
    arguments = ["maxent", "--support", "[0,1,2,3,4]", "--moment", "x=1", "--json", "--base"]
    found = json.loads(run(*arguments, "[1,4,6,4,1]")[0])
    assert_allclose(found["probabilities"], stats.binom(4, 0.25).pmf(range(5)))
    assert found["log_partition"] == pytest.approx(-4 * math.log(0.75))
    assert found["entropy"] == pytest.approx(stats.binom(4, 0.25).entropy())
    tilted = json.loads(run(*arguments, "2^x")[0])["natural"][0]
    assert tilted == pytest.approx(ef.maxent(range(5), "x=1").natural[0] - math.log(2))


def test_a_base_with_a_vast_range():
    x = np.arange(150)
    found = ef.maxent(x, "x=60", base=1 / special.factorial(x))
    assert_allclose(found.probabilities, stats.poisson(60).pmf(x), rtol=1e-8)


def test_a_zero_base_excludes_a_point():
    found = ef.maxent([0, 1, 4], {"log(x)": math.log(2)}, base=[0, 1, 1])
    assert_allclose(found.probabilities, [0, 0.5, 0.5])
    assert codes(found) == []


@pytest.mark.parametrize(
    ("moments", "expected"),
    [
        (["x=6"], [0, 0, 0, 0, 0, 1]),
        (["x=3", "x^2=9"], [0, 0, 1, 0, 0, 0]),
        (["x=3.5", "x^2=12.5"], [0, 0, 0.5, 0.5, 0, 0]),
        (["x=2", "x^2=8"], [0.8, 0, 0, 0, 0, 0.2]),
        (["x>=5=0"], [0.25, 0.25, 0.25, 0.25, 0, 0]),
        (["x>3=1", "x==6=0.5"], [0, 0, 0, 0.25, 0.25, 0.5]),
    ],
)
def test_a_target_on_a_face(moments, expected):
    with pytest.warns(ef.ExpfamWarning):
        found = ef.maxent(DIE, moments)
    assert_allclose(found.probabilities, expected, rtol=1e-9)
    assert found.entropy == pytest.approx(stats.entropy(expected), abs=1e-9)
    assert codes(found) == ["boundary"]


@pytest.mark.parametrize("seed", range(40))
def test_zeros_are_where_linear_programming_puts_them(seed):
    rng = np.random.default_rng(seed)
    x = np.arange(-4.0, 5)
    features = powers(x, rng.integers(2, 5))
    targets = means(features, np.bincount(rng.choice(rng.choice(9, 3), 8), minlength=9) / 8)
    possible = [-programme(features, targets, -row).fun > 1e-9 for row in np.eye(9)]
    found = ef.maxent(x, targets)
    assert (found.probabilities > 0).tolist() == possible
    assert means(features, found.probabilities) == pytest.approx(targets, abs=1e-8)
    assert codes(found) == ([] if all(possible) else ["boundary"])


@pytest.mark.parametrize("seed", range(40))
def test_feasibility_agrees_with_linear_programming(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rng.integers(3, 30))
    features = powers(x, rng.integers(1, 5))
    targets = {name: f.mean() + 0.3 * f.std() * rng.normal() for name, f in features.items()}
    if programme(features, targets, 0 * x).success:
        p = ef.maxent(x, targets).probabilities
        assert means(features, p) == pytest.approx(targets, abs=1e-8)
        return
    with pytest.raises(ef.NoAnswerError) as caught:
        ef.maxent(x, targets)

    def feasible(names):
        chosen = [{name: source[name] for name in names} for source in (features, targets)]
        return programme(*chosen, 0 * x).success

    named = {name for name in features if f"{name}=" in str(caught.value)}
    assert not feasible(named)
    assert all(feasible(named - {name}) for name in named)


def test_a_conflict_names_only_its_moments(run):
    moments = ["--moment", "x==1=0.1", "--moment", "x=4", "--moment", "x^2=15"]
    _, error = run("maxent", "--support", "[1,2,3,4,5,6]", *moments, status=3)
    assert "x=4" in error
    assert "x^2=15" in error
    assert "x==1" not in error


@pytest.mark.parametrize(
    "moments", [["x=6.000001"], ["x=0"], ["x=4", "2*x=8.00001"], ["x>0=0.5"], ["x=3.5", "x^2=12.4"]]
)
def test_targets_out_of_reach(moments):
    with pytest.raises(ef.NoAnswerError, match="reached"):
        ef.maxent(DIE, moments)


@pytest.mark.parametrize("extra", ["x=4.5", "2*x+1=10", "x/3=1.5", "x>0=1", "0*x=0"])
def test_a_redundant_moment_changes_nothing(extra):
    found = ef.maxent(DIE, ["x=4.5", extra])
    assert found.probabilities @ DIE == pytest.approx(4.5, rel=1e-12)
    assert found.natural[1] == 0
    assert_allclose(found.probabilities, np.exp(found.natural[0] * DIE - found.log_partition))
    assert codes(found) == []


def test_more_moments_than_points():
    x, p = np.array([1.0, 2, 5]), np.array([0.2, 0.7, 0.1])
    assert_allclose(ef.maxent(x, means(powers(x, 6), p)).probabilities, p, rtol=1e-9)


def assert_law(interval, moments, natural, law, tolerance=1e-7):
    found = ef.maxent(moments=moments, interval=interval)
    assert found.probabilities is None
    assert_allclose(found.natural, natural, rtol=tolerance, atol=1e-9 * np.abs(natural).max())
    assert found.entropy == pytest.approx(law.entropy(), abs=tolerance)
    expected = law.entropy() + np.dot(natural, list(moments.values()))
    assert found.log_partition == pytest.approx(expected, rel=tolerance, abs=tolerance)
    assert codes(found) == []


@pytest.mark.parametrize(("start", "mean"), [(0, 2), (0, 1e-9), (0, 1e12), (1000, 0.5), (-5, 5)])
def test_exponential(start, mean):
    assert_law((start, INF), {"x": start + mean}, [-1 / mean], stats.expon(start, mean))


@pytest.mark.parametrize(
    ("mean", "sd"), [(0, 1), (3, 2), (-170, 10), (1000, 1), (0, 1e-6), (1, 1e6)]
)
def test_normal(mean, sd):
    moments = {"x": mean, "x^2": mean**2 + sd**2}
    assert_law((-INF, INF), moments, [mean / sd**2, -0.5 / sd**2], stats.norm(mean, sd))


@pytest.mark.parametrize(("shape", "rate"), [(3, 2), (1, 1), (0.5, 1), (0.1, 5), (400, 0.01)])
def test_gamma(shape, rate):
    moments = {"x": shape / rate, "log(x)": special.digamma(shape) - math.log(rate)}
    assert_law((0, INF), moments, [-rate, shape - 1], stats.gamma(shape, scale=1 / rate))


@pytest.mark.parametrize(("a", "b"), [(2, 5), (0.5, 3), (3, 0.5), (0.5, 0.5), (300, 200)])
def test_beta(a, b):
    logs = special.digamma([a, b]) - special.digamma(a + b)
    moments = {"log(x)": logs[0], "log(1-x)": logs[1]}
    assert_law((0, 1), moments, [a - 1, b - 1], stats.beta(a, b))


@pytest.mark.parametrize(("centre", "scale"), [(0, 2), (3, 0.7), (100, 1)])
def test_laplace(centre, scale):
    assert_law((-INF, INF), {f"abs(x-{centre})": scale}, [-1 / scale], stats.laplace(centre, scale))


@pytest.mark.parametrize("shape", [3, 0.5])
def test_pareto(shape):
    assert_law((1, INF), {"log(x)": 1 / shape}, [-1 - shape], stats.pareto(shape))


def test_lognormal_and_cauchy():
    law = stats.lognorm(0.5, scale=math.e)
    assert_law((0, INF), {"log(x)": 1, "log(x)^2": 1.25}, [3, -2], law)
    assert_law((-INF, INF), {"log(1+x^2)": math.log(4)}, [-1], stats.cauchy())


@pytest.mark.parametrize(
    ("interval", "moments", "natural", "law"),
    [
        ((-INF, INF), {"x^4": 0.25}, [-1], stats.gennorm(4)),
        ((-INF, INF), {"x": 0, "x^2": 1, "x^3": 0, "x^4": 3}, [0, -0.5, 0, 0], stats.norm()),
        ((-INF, INF), {"x": np.euler_gamma, "exp(-x)": 1}, [-1, -1], stats.gumbel_r()),
        ((0, INF), {"log(x)": -special.digamma(3), "1/x": 3}, [-4, -1], stats.invgamma(3)),
        ((0, 1000), {"(x-700)^2": 1}, [-0.5], stats.norm(700)),
        ((1, INF), {"log(x)": 10}, [-1.1], stats.pareto(0.1)),
    ],
    ids=["quartic", "normal", "gumbel", "inverse gamma", "narrow", "heavy"],
)
def test_moments_with_a_wide_range(interval, moments, natural, law):
    assert_law(interval, moments, natural, law)


def test_truncated_laws():
    law = stats.truncexpon(3)
    assert_law((0, 3), {"x": law.mean()}, [-1], law)
    law = stats.truncnorm(-1, 2, loc=1)
    assert_law((0, 3), {"x": law.mean(), "x^2": law.moment(2)}, [1, -0.5], law)
    assert_law((0, INF), {"x^2": 1}, [-0.5], stats.halfnorm())
    assert ef.maxent(interval=(2, 7)).entropy == pytest.approx(math.log(5))


def test_an_exponentials_second_moment_is_the_last_with_a_maximum():
    assert_law((0, INF), {"x": 1, "x^2": 2}, [-1, 0], stats.expon())


def test_a_step_in_the_density():
    found = ef.maxent(moments="x>0.3=0.5", interval=(0, 1))
    assert_allclose(found.natural, [math.log(3 / 7)], rtol=1e-8)
    found = ef.maxent(moments="x>0.3=0", interval=(0, 1))
    assert found.entropy == pytest.approx(math.log(0.3), rel=1e-8)
    assert codes(found) == ["boundary"]


def test_a_base_on_an_interval(run):
    arguments = ["--interval", '[0,"inf"]', "--moment", "x=6", "--base", "x^2", "--json"]
    found = json.loads(run("maxent", *arguments)[0])
    assert_allclose(found["natural"], [-0.5], rtol=1e-9)
    assert found["log_partition"] == pytest.approx(math.log(16))
    assert found["entropy"] == pytest.approx(stats.gamma(3, scale=2).entropy())


@pytest.mark.parametrize("mean", [1, 8])
def test_a_normal_base_is_shifted(mean):
    found = ef.maxent(moments={"x": mean}, interval=(-INF, INF), base="exp(-x^2/2)")
    assert_allclose(found.natural, [mean], rtol=1e-8)


@pytest.mark.parametrize(
    ("interval", "moments"),
    [
        ((0, INF), []),
        ((-INF, INF), ["x=1"]),
        ((0, INF), ["x=1", "x^2=3"]),
        ((-INF, INF), ["x=0", "x^2=1", "x^3=0.5"]),
        ((-INF, INF), ["x=0", "x^2=1", "x^3=0", "x^4=4"]),
        ((0, INF), ["log(x)=1"]),
        ((0, INF), ["x=-1"]),
        ((0, 1), ["x=1"]),
        ((0, 1), ["x=0.5", "x^2=0.25"]),
        ((-INF, INF), ["x=2", "x^2=3"]),
    ],
)
def test_no_maximum(interval, moments):
    with pytest.raises(ef.NoAnswerError):
        ef.maxent(moments=moments, interval=interval)


def test_no_maximum_is_exit_3(run):
    _, error = run("maxent", "--interval", "[-inf,inf]", "--moment", "x=0", status=3)
    assert "no maximum" in error


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either"),
        ({"support": DIE, "interval": (0, 1)}, "either"),
        ({"support": [1, 1, 2]}, "twice"),
        ({"support": [1, INF]}, "finite"),
        ({"support": DIE, "moments": "x"}, "no target"),
        ({"support": DIE, "moments": "x>=5"}, "no target"),
        ({"support": DIE, "moments": "x==5"}, "no target"),
        ({"support": DIE, "moments": "x=x"}, "finite number"),
        ({"support": DIE, "moments": "y=1"}, "'y'"),
        ({"support": [0, 1], "moments": "log(x)=-1"}, "x = 0"),
        ({"support": DIE, "base": [1, 2]}, "2 numbers"),
        ({"support": [0, 1], "base": [1, -1]}, "negative"),
        ({"support": [0, 1], "base": [0, 0]}, "everywhere"),
        ({"interval": (1, 0)}, "lower end"),
        ({"interval": (-1, 1), "moments": "log(x)=-1"}, "undefined"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ef.InputError, match=message):
        ef.maxent(**arguments)


def test_pickles():
    found = ef.maxent(DIE, "x=6")
    copy = pickle.loads(pickle.dumps(found))
    assert (copy.to_dict(), repr(copy), codes(copy)) == (found.to_dict(), repr(found), ["boundary"])
