"""Times every function of every family beside SciPy, and prints SciPy's time over expfam's.

    python bench/distributions.py [--points N] [NAME...]

"fixed" has one member for all the points, and "varied" a member for each, built in the timed call.
"single" is one point of a frozen distribution. "fit" is `estimate`, where SciPy iterates.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats

import expfam as ef

COV = np.array([[4, 1.2, -0.8], [1.2, 2, 0.3], [-0.8, 0.3, 1.5]])
AXIS = np.array([0.6, 0, 0.8])
SHARES = np.array([0.2, 0.5, 0.3])

# For each family: its parameters, SciPy's distribution, and SciPy's arguments from the parameters.
Peer = tuple[tuple[Any, ...], Any, Callable[..., tuple[Any, ...]]]
SCALAR: dict[str, Peer] = {
    "Bernoulli": ((0.3,), stats.bernoulli, lambda p: (p,)),
    "Binomial": ((60, 0.3), stats.binom, lambda n, p: (n, p)),
    "Poisson": ((12.0,), stats.poisson, lambda rate: (rate,)),
    "Geometric": ((0.2,), stats.geom, lambda p: (p, -1)),
    "NegBinomial": ((3.5, 0.3), stats.nbinom, lambda r, p: (r, p)),
    "BetaBinomial": ((30, 2.5, 4.0), stats.betabinom, lambda n, a, b: (n, a, b)),
    "Normal": ((1.0, 2.0), stats.norm, lambda m, s: (m, s)),
    "LogNormal": ((0.4, 0.7), stats.lognorm, lambda m, s: (s, 0, np.exp(m))),
    "Exponential": ((2.0,), stats.expon, lambda rate: (0, 1 / rate)),
    "Gamma": ((3.2, 2.0), stats.gamma, lambda a, rate: (a, 0, 1 / rate)),
    "InvGamma": ((4.5, 2.0), stats.invgamma, lambda a, s: (a, 0, s)),
    "ChiSq": ((7.0,), stats.chi2, lambda df: (df,)),
    "Beta": ((2.2, 5.3), stats.beta, lambda a, b: (a, b)),
    "InvGauss": ((1.5, 4.0), stats.invgauss, lambda m, s: (m / s, 0, s)),
    "Laplace": ((1.0, 0.7), stats.laplace, lambda m, s: (m, s)),
    "Weibull": ((1.7, 3.0), stats.weibull_min, lambda k, s: (k, 0, s)),
    "Pareto": ((2.0, 4.5), stats.pareto, lambda m, a: (a, 0, m)),
    "Rayleigh": ((1.8,), stats.rayleigh, lambda s: (0, s)),
    "VonMises": ((0.8, 2.5), stats.vonmises, lambda m, k: (k, m)),
    "StudentT": ((6.5, 1.0, 2.0), stats.t, lambda df, m, s: (df, m, s)),
    "Lomax": ((4.5, 3.0), stats.lomax, lambda a, s: (a, 0, s)),
}
VECTOR: dict[str, Peer] = {
    "MvNormal": ((AXIS, COV), stats.multivariate_normal, lambda m, c: (m, c)),
    "MvStudentT": ((5.0, AXIS, COV), stats.multivariate_t, lambda df, m, c: (m, c, df)),
    "Dirichlet": ((SHARES * 9,), stats.dirichlet, lambda a: (a,)),
    "Multinomial": ((20, SHARES), stats.multinomial, lambda n, p: (n, p)),
    "DirichletMultinomial": ((20, SHARES * 9), stats.dirichlet_multinomial, lambda n, a: (a, n)),
    "Wishart": ((6.0, COV), stats.wishart, lambda df, s: (df, s)),
    "InvWishart": ((8.0, COV), stats.invwishart, lambda df, s: (df, s)),
    "Vmf": ((AXIS, 5.0), stats.vonmises_fisher, lambda m, k: (m, k)),
}
FUNCTIONS = ["logpdf", "pdf", "cdf", "sf", "logcdf", "logsf", "quantile", "isf", "sample"]
MOMENTS = {"mean": "mean", "variance": "var", "entropy": "entropy"}

# What SciPy holds so that it fits the same model.
FITS: dict[str, dict[str, Any]] = {
    "Gamma": {"floc": 0},
    "InvGamma": {"floc": 0},
    "ChiSq": {"floc": 0, "fscale": 1},
    "Beta": {"floc": 0, "fscale": 1},
    "Weibull": {"floc": 0},
    "VonMises": {"fscale": 1},
    "StudentT": {},
    "Lomax": {"floc": 0},
    "NegBinomial": {"n": (0.1, 20), "p": (0.01, 0.99)},
    "BetaBinomial": {"n": (30, 30), "a": (0.1, 20), "b": (0.1, 20)},
    "Vmf": {},
}


def best_time(call: Callable[[], Any], budget: float = 0.06) -> float:
    """The least time of a call, in batches of about a millisecond."""
    start = time.perf_counter()
    call()
    best = time.perf_counter() - start
    repeats = max(1, int(1e-3 / best))
    while time.perf_counter() < start + budget:
        before = time.perf_counter()
        for _ in range(repeats):
            call()
        best = min(best, (time.perf_counter() - before) / repeats)
    return best


def peer_time(call: Callable[[int], Callable[[], Any]], size: int) -> float:
    """Where SciPy loops in Python, its time on fewer points is scaled up."""
    few = min(size, 40)
    if (first := best_time(call(few), 0.005)) / few > 4e-5:
        return first * size / few
    some = min(size, 2000)
    slow = (second := best_time(call(some), 0.01)) / some > 3e-6
    return second * size / some if slow else best_time(call(size))


def scipy_call(frozen: Any, function: str, x: Any, size: int | None) -> Callable[[], Any] | None:
    name = {"quantile": "ppf", "sample": "rvs", **MOMENTS}.get(function, function)
    method = getattr(frozen, name.replace("pdf", "pmf"), getattr(frozen, name, None))
    if not callable(method):
        return None
    if function == "sample":
        rng = np.random.default_rng(1)
        return lambda: method(size=size or 1, random_state=rng)
    return method if function in MOMENTS else lambda: method(x)


def our_call(ours: Any, function: str, x: Any, size: int | None) -> Callable[[], Any]:
    if function in MOMENTS:
        return lambda: getattr(ours, function)
    method = getattr(ours, function)
    return (lambda: method(size, 1)) if function == "sample" else lambda: method(x)


def ratio(name: str, function: str, mode: str, size: int) -> float | None:
    parameters, peer, translate = (SCALAR | VECTOR)[name]
    rng = np.random.default_rng(0)
    if mode == "varied":
        vary = lambda p: np.round(p * wobble()) if isinstance(p, int) else p * wobble()  # noqa: E731
        wobble = lambda: rng.uniform(0.7, 1.3, size)  # noqa: E731
        parameters = tuple(p if np.ndim(p) else vary(p) for p in parameters)
    make = getattr(ef, name)
    x = rng.random(size) if function in ("quantile", "isf") else make(*parameters).sample(size, 0)
    theirs = translate(
        *(
            p.astype(int) if isinstance(q, int) and np.ndim(p) else p
            for p, q in zip(parameters, (SCALAR | VECTOR)[name][0], strict=True)
        )
    )
    layout = (
        (lambda v: np.moveaxis(v, 0, -1))
        if name in ("Dirichlet", "Wishart", "InvWishart")
        else lambda v: v
    )

    def on(count: int) -> Any:
        frozen = peer(*(p[:count] if np.shape(p) == (size,) else p for p in theirs))
        return scipy_call(frozen, function, layout(x[:count]), count)

    if on(1) is None or (name in VECTOR and function in FUNCTIONS[2:8]):
        return None
    if mode == "single":
        point = x[0] if name in VECTOR else float(x[0])
        call = scipy_call(peer(*theirs), function, point, None)
        assert call is not None
        return best_time(call, 0.02) / best_time(
            our_call(make(*parameters), function, point, None), 0.01
        )
    return peer_time(on, size) / best_time(lambda: our_call(make(*parameters), function, x, size)())


def fit_ratio(name: str, size: int) -> float:
    parameters, peer, _ = (SCALAR | VECTOR)[name]
    x = getattr(ef, name)(*parameters).sample(size, 2)
    family = "betabinomial(n=30)" if name == "BetaBinomial" else name
    counts = isinstance(peer, stats.rv_discrete)
    theirs = (
        (lambda: stats.fit(peer, x, FITS[name])) if counts else lambda: peer.fit(x, **FITS[name])
    )
    return best_time(theirs) / best_time(lambda: ef.estimate(x, family=family).fits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="families, or modes")
    parser.add_argument("--points", type=int, default=100_000)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    names = [name for name in args.names if name[0].isupper()] or list(SCALAR | VECTOR)
    modes = [mode for mode in args.names if mode[0].islower()] or [
        "fixed",
        "varied",
        "single",
        "fit",
    ]
    for mode in modes:
        if mode == "fit":
            print(f"\n{'fit':21}{'1000':>9}{args.points:>9}")
            for name in (name for name in names if name in FITS):
                print(
                    f"{name:21}{fit_ratio(name, 1000):9.1f}{fit_ratio(name, args.points):9.1f}",
                    flush=True,
                )
            continue
        functions = FUNCTIONS + ([] if mode == "fixed" else list(MOMENTS))
        print(f"\n{mode:21}" + "".join(f"{function:>9}" for function in functions))
        for name in names:
            if mode == "varied" and name in VECTOR and "Multinomial" not in name:
                continue
            ratios = [ratio(name, function, mode, args.points) for function in functions]
            print(
                f"{name:21}" + "".join(" " * 9 if r is None else f"{r:9.1f}" for r in ratios),
                flush=True,
            )


if __name__ == "__main__":
    main()
