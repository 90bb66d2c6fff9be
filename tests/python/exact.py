"""Densities and tails from their textbook formulas, with mpmath."""

import mpmath as mp
from mpmath import exp, log, loggamma, pi, sqrt

mp.mp.dps = 60


def log_beta(a, b):
    return loggamma(a) + loggamma(b) - loggamma(a + b)


def log_choose(n, k):
    return loggamma(n + 1) - loggamma(k + 1) - loggamma(n - k + 1)


def power(exponent, base):
    return exponent * log(base) if exponent else 0


def log_gamma_density(x, a, rate):
    return a * log(rate) + power(a - 1, x) - rate * x - loggamma(a)


LOGPDF = {
    "bernoulli": lambda x, p: log(p if x else 1 - p),
    "binomial": lambda x, n, p: log_choose(n, x) + power(x, p) + power(n - x, 1 - p),
    "poisson": lambda x, rate: power(x, rate) - rate - loggamma(x + 1),
    "geometric": lambda x, p: log(p) + power(x, 1 - p),
    "negbinomial": lambda x, r, p: log_choose(x + r - 1, x) + r * log(p) + power(x, 1 - p),
    "betabinomial": lambda x, n, a, b: (
        log_choose(n, x) + log_beta(x + a, n - x + b) - log_beta(a, b)
    ),
    "normal": lambda x, m, s: -(((x - m) / s) ** 2) / 2 - log(s * sqrt(2 * pi)),
    "lognormal": lambda x, m, s: LOGPDF["normal"](log(x), m, s) - log(x),
    "exponential": lambda x, rate: log(rate) - rate * x,
    "gamma": log_gamma_density,
    "invgamma": lambda x, a, s: log_gamma_density(1 / x, a, s) - 2 * log(x),
    "chisq": lambda x, df: log_gamma_density(x, df / 2, mp.mpf(0.5)),
    "beta": lambda x, a, b: power(a - 1, x) + power(b - 1, 1 - x) - log_beta(a, b),
    "invgauss": lambda x, m, s: log(s / (2 * pi * x**3)) / 2 - s * (x - m) ** 2 / (2 * m * m * x),
    "laplace": lambda x, m, s: -abs(x - m) / s - log(2 * s),
    "weibull": lambda x, k, s: log(k / s) + power(k - 1, x / s) - (x / s) ** k,
    "pareto": lambda x, m, a: log(a) + a * log(m) - (a + 1) * log(x),
    "rayleigh": lambda x, s: log(x / s**2) - (x / s) ** 2 / 2,
    "vonmises": lambda x, m, k: k * mp.cos(x - m) - log(2 * pi * mp.besseli(0, k)),
    "studentt": lambda x, df, m, s: (
        -log_beta(df / 2, 0.5)
        - log(s * sqrt(df))
        - (df + 1) / 2 * mp.log1p(((x - m) / s) ** 2 / df)
    ),
    "lomax": lambda x, a, s: log(a / s) - (a + 1) * mp.log1p(x / s),
}


def outward(log_density, slope, curvature):
    """The integral over s >= 0 of a log-concave density that falls from s = 0."""
    top = log_density(0)
    points = [0, min(1, 1 / (slope + sqrt(curvature)))]
    while log_density(points[-1]) - top > -70:
        points.append(2 * points[-1])
    with mp.workdps(22):
        ratio = mp.quad(
            lambda s: exp(fine(log_density, s * points[1], top)), [p / points[1] for p in points]
        )
    return exp(top) * ratio * points[1]


def fine(log_density, s, top):
    with mp.workdps(60):
        return log_density(s) - top


def both(tail, upper):
    return (1 - tail, tail) if upper else (tail, 1 - tail)


def gamma_tails(a, z):
    if a < 50:
        return (
            both(mp.gammainc(a, z, regularized=True), True)
            if z > a + 1
            else both(mp.gammainc(a, 0, z, regularized=True), False)
        )
    sign = 1 if z > a else -1
    return both(
        outward(lambda s: a * (log(z) + sign * s) - z * exp(sign * s) - loggamma(a), abs(z - a), z),
        z > a,
    )


def beta_tails(a, b, x, y):
    if x * (a + b + 2) > a + 1:
        return beta_tails(b, a, y, x)[::-1]
    constant = log_beta(a, b)
    if a < 50:
        return both(
            exp(a * log(x) + b * log(y) - constant)
            / a
            * mp.hyp2f1(a + b, 1, a + 1, x, maxterms=10**6),
            False,
        )

    def density(s):
        return a * (log(x) - s) + b * log(y) - (a + b) * log(y + x * exp(-s)) - constant

    return both(outward(density, abs(a * y - b * x), (a + b) * x * y), False)


def hazard_tails(hazard):
    return -mp.expm1(-hazard), exp(-hazard)


def normal_tails(z):
    return both(mp.ncdf(-abs(z)) if abs(z) < 1e20 else mp.npdf(z) / abs(z), z > 0)


def invgauss_tails(x, m, s):
    low, high = sqrt(s / x) * (x / m - 1), sqrt(s / x) * (x / m + 1)
    second = exp(2 * s / m) * normal_tails(high)[1]
    return normal_tails(low)[0] + second, normal_tails(low)[1] - second


def vonmises_tails(x, m, k):
    depth = abs(x - m)
    width = 1 / (k * mp.sin(depth) + sqrt(k) + 1)
    points = [
        depth + step * width for step in (0, 1, 3, 9, 27, 81, 243) if depth + step * width < pi
    ]
    ratio = mp.quad(
        lambda t: exp(k * (mp.cos(t) - mp.cos(depth))), [*points, min(pi, depth + 500 * width)]
    )
    return both(ratio * exp(LOGPDF["vonmises"](x, m, k)), x > m)


def studentt_tails(x, df, m, s):
    ratio = ((x - m) / s) ** 2 / df
    return both(
        beta_tails(df / 2, mp.mpf(0.5), 1 / (1 + ratio), ratio / (1 + ratio))[0] / 2
        if ratio
        else 0.5,
        x > m,
    )


def betabinomial_tails(x, n, a, b):
    masses = [exp(LOGPDF["betabinomial"](k, n, a, b)) for k in range(int(n) + 1)]
    return sum(masses[: int(x) + 1]), sum(masses[int(x) + 1 :])


# (cdf, sf), of which the smaller has its full relative accuracy.
TAILS = {
    "bernoulli": lambda x, p: (1 - p, p),
    "binomial": lambda x, n, p: beta_tails(x + 1, n - x, p, 1 - p)[::-1],
    "poisson": lambda x, rate: gamma_tails(x + 1, rate)[::-1],
    "geometric": lambda x, p: hazard_tails(-(x + 1) * mp.log1p(-p)),
    "negbinomial": lambda x, r, p: beta_tails(r, x + 1, p, 1 - p),
    "betabinomial": betabinomial_tails,
    "normal": lambda x, m, s: normal_tails((x - m) / s),
    "lognormal": lambda x, m, s: normal_tails((log(x) - m) / s),
    "exponential": lambda x, rate: hazard_tails(rate * x),
    "gamma": lambda x, a, rate: gamma_tails(a, rate * x),
    "invgamma": lambda x, a, s: gamma_tails(a, s / x)[::-1],
    "chisq": lambda x, df: gamma_tails(df / 2, x / 2),
    "beta": lambda x, a, b: beta_tails(a, b, x, 1 - x),
    "invgauss": invgauss_tails,
    "laplace": lambda x, m, s: both(exp(-abs(x - m) / s) / 2, x > m),
    "weibull": lambda x, k, s: hazard_tails((x / s) ** k),
    "pareto": lambda x, m, a: hazard_tails(a * log(x / m)),
    "rayleigh": lambda x, s: hazard_tails((x / s) ** 2 / 2),
    "vonmises": vonmises_tails,
    "studentt": studentt_tails,
    "lomax": lambda x, a, s: hazard_tails(a * mp.log1p(x / s)),
}


def values(name, x, parameters):
    """Each function of a point, for a point inside the support."""
    arguments = [mp.mpf(float(number)) for number in (x, *parameters)]
    logpdf = LOGPDF[name](*arguments)
    cdf, sf = TAILS[name](*arguments)
    logs = [mp.log1p(-other) if other < own else log(own) for own, other in ((cdf, sf), (sf, cdf))]
    return {
        "logpdf": logpdf,
        "pdf": exp(logpdf),
        "cdf": cdf,
        "sf": sf,
        "logcdf": logs[0],
        "logsf": logs[1],
    }


def draw_parameters(name, rng, reach):
    """Each shape and scale is between 10^-reach and 10^reach."""

    def size():
        return float(10 ** rng.uniform(-reach, reach))

    def chance():
        return 1 / (1 + size())

    def place():
        return float(rng.normal() * 3)

    def count():
        return 1 + float(round(size()))

    kinds = {
        "bernoulli": [chance],
        "binomial": [count, chance],
        "geometric": [chance],
        "negbinomial": [size, chance],
        "betabinomial": [lambda: float(rng.integers(1, 60)), size, size],
        "lognormal": [place, lambda: min(size(), 30.0)],
        "studentt": [size, place, size],
        **{family: [place, size] for family in ("normal", "laplace", "vonmises")},
        **{family: [size] for family in ("poisson", "exponential", "chisq", "rayleigh")},
    }
    return [kind() for kind in kinds.get(name, [size, size])]
