"""Every family of single numbers against mpmath, at extreme parameters and far into its tails."""

import math

import exact
import numpy as np
import pytest

import expfam as ef

EPSILON = np.finfo(float).eps


def make(name, parameters):
    return getattr(ef, name.capitalize())(*parameters)


def faults(name, parameters, rng):
    """Each answer may be off by 2e-12, plus what a few ulps of the point or a parameter change."""
    d = make(name, parameters)
    counts = name in COUNTS
    for inverse, function in (("quantile", "cdf"), ("isf", "sf")):
        level = 0.5 * 10 ** -rng.choice(
            [rng.uniform(0, 1), rng.uniform(0, 20), rng.uniform(0, 300)]
        )
        x = getattr(d, inverse)(level)
        assert not math.isnan(x), (inverse, level)
        yield from inverse_faults(d, function, level, x, counts)
        if rng.random() < 0.3:  # beyond where the probability underflows
            x = d.quantile(0.5) + (x - d.quantile(0.5)) * 30 if inverse == "isf" else x / 1e5
            x = float(np.floor(x)) if counts else x
        if not (d.quantile(0) <= x < d.quantile(1) and 1e-305 < abs(x) + counts < 1e305):
            continue
        if (counts and x > 2**53) or (not counts and x == d.quantile(0)):
            continue
        if name == "vonmises" and math.pi - abs(x - parameters[0]) < 1e-14:  # its end is rounded
            continue
        for key, want in exact.values(name, x, parameters).items():
            got = getattr(d, key)(x)
            allowed = 2e-12 * abs(want) + (1e-13 if key == "logpdf" else 1e-300)
            if abs(got - want) > allowed + 8 * sensitivity(
                name, parameters, key, x, counts
            ) and got != float(want):
                yield f"{d}.{key}({x!r}) is {got!r}, not {float(want)!r}"


COUNTS = ("bernoulli", "binomial", "poisson", "geometric", "negbinomial", "betabinomial")


def sensitivity(name, parameters, key, x, counts):
    def nudged(k):
        numbers = [x, *parameters]
        numbers[k] *= 1 - 4 * EPSILON
        return getattr(make(name, numbers[1:]), key)(numbers[0])

    here = getattr(make(name, parameters), key)(x)
    first = 2 if name in ("binomial", "betabinomial") else int(counts)
    changes = [abs(nudged(k) - here) / 4 for k in range(first, len(parameters) + 1)]
    return sum(change for change in changes if math.isfinite(change))


def inverse_faults(d, function, level, x, counts):
    """The level lies between the function's values on either side of the answer."""
    step = max(
        abs(x) * 1e-13 + (1e-15 * abs(d.quantile(0.5)) if d.family in CENTRED else 0), 3e-308
    )
    x = float(np.clip(x, -1.7e308, 1.7e308))
    sides = (x - max(1, step), x + step * (x > 1e12)) if counts else (x - step, x + step)
    low, high = sorted(getattr(d, function)(side) for side in sides)
    if not low * (1 - 1e-11) <= level <= high * (1 + 1e-11) and abs(x) < 1.7e308:
        yield f"the inverse {function} of {d} at {level!r} is {x!r}, with {low!r} to {high!r}"


CENTRED = ("normal", "laplace", "vonmises", "studentt")


@pytest.mark.parametrize("name", exact.LOGPDF)
def test_agrees_with_mpmath(name):
    rng = np.random.default_rng(1)
    for reach in (1, 1, 2, 2, 3, 4, 6, 9, 12):
        assert list(faults(name, exact.draw_parameters(name, rng, reach), rng)) == []


def test_covers_every_family_of_single_numbers():
    listed = {name.lower() for name in ef.__all__ if hasattr(getattr(ef, name), "_family")}
    others = {"categorical", "dirichlet", "vmf", "normalgamma"}
    assert listed - set(exact.LOGPDF) - others == {
        n for n in listed if "multi" in n or "wishart" in n or n[:2] == "mv"
    }
