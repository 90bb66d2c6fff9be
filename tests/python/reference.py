"""GLMs in plain NumPy and SciPy, sharing nothing with the library, and random problems for them."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse, special, stats

# Each link as the mean, 1 minus the mean, and the mean's slope.
LINKS = {
    "identity": lambda e: (e, 1 - e, np.ones_like(e)),
    "sqrt": lambda e: (e**2, 1 - e**2, 2 * e),
    "inverse": lambda e: (1 / e, 1 - 1 / e, -(e**-2.0)),
    "inverse-square": lambda e: (e**-0.5, 1 - e**-0.5, -0.5 * e**-1.5),
    "log": lambda e: (np.exp(e), -np.expm1(e), np.exp(e)),
    "logit": lambda e: (special.expit(e), special.expit(-e), special.expit(e) * special.expit(-e)),
    "probit": lambda e: (special.ndtr(e), special.ndtr(-e), stats.norm.pdf(e)),
    "cauchit": lambda e: (stats.cauchy.cdf(e), stats.cauchy.sf(e), stats.cauchy.pdf(e)),
    "cloglog": lambda e: (-np.expm1(-np.exp(e)), np.exp(-np.exp(e)), np.exp(e - np.exp(e))),
}
VARIANCES = {
    "gaussian": lambda m, c: np.ones_like(m),
    "binomial": lambda m, c: m * c,
    "poisson": lambda m, c: m,
    "gamma": lambda m, c: m**2,
    "invgauss": lambda m, c: m**3,
}
PAIRS = [
    (family, link)
    for family, links in {
        "gaussian": "identity log inverse",
        "binomial": "logit probit cloglog cauchit log identity",
        "poisson": "log identity sqrt",
        "gamma": "inverse log identity",
        "invgauss": "inverse-square log inverse identity",
    }.items()
    for link in links.split()
]


@dataclass
class Problem:
    family: str
    link: str
    formula: str
    data: dict
    x: np.ndarray  # the design, built by hand

    def parts(self, estimate):
        """Each row's score and expected information, and its squared Pearson residual."""
        y, w = self.data["y"], self.data["w"]
        with np.errstate(all="ignore"):
            mean, complement, slope = LINKS[self.link](self.x @ estimate + self.data["o"])
            residual = np.where(y == 1, complement, y - mean)
            variance = VARIANCES[self.family](mean, complement)
            parts = w / variance * np.array([residual * slope, slope**2, residual**2])
        return np.where(variance < 1e-290, 0, parts)

    def ways(self):
        """For each row, the way in which its linear predictor could run off to fit it exactly."""
        y = self.data["y"]
        if self.family not in ("binomial", "poisson") or self.link in ("identity", "sqrt"):
            return np.zeros(len(y))
        return np.where(y == 0, -1.0, (y == 1) & (self.family == "binomial") & (self.link != "log"))


def random_problem(seed, pair=None, rows=None):
    rng = np.random.default_rng(seed)
    family, link = pair or PAIRS[seed % len(PAIRS)]
    n = rows or int(rng.choice([12, 30, 80, 400]))
    numbers = rng.standard_normal((n, rng.integers(1, 4)))
    if rng.random() < 0.3:
        numbers = numbers.round()
    levels = int(rng.integers(2, 5)) if n < 400 or rng.random() < 0.5 else 30
    g = rng.permutation(np.arange(n) % levels)
    intercept = rng.random() < 0.85
    dummies = np.eye(levels)[g][:, int(intercept) :]
    signal = numbers @ rng.normal(0, 1, numbers.shape[1]) + rng.normal(0, 1, levels)[g]
    signal *= rng.choice([0.2, 0.6, 2]) / max(signal.std(), 0.5)

    trials = np.ones(n)
    if family == "binomial":
        trials = rng.integers(1, 6, n) if rng.random() < 0.4 else trials
        y = rng.binomial(trials.astype(int), special.expit(signal + rng.normal())) / trials
    elif family == "poisson":
        y = rng.poisson(np.exp(signal + rng.normal(0, 1.5))).astype(float)
    else:
        y = np.exp(signal / 3 + rng.normal(0, 0.25, n)) * 10 ** rng.uniform(-3, 3)
    weights = trials * (rng.integers(1, 4, n) if rng.random() < 0.3 else 1)
    unit_free = link not in ("identity", "sqrt", "inverse", "inverse-square")
    offset = rng.normal(0, 0.3, n) * (unit_free and rng.random() < 0.3)

    numbers = (numbers + rng.choice([0, 5], numbers.shape[1])) * 10.0 ** rng.integers(-4, 5)
    data = {f"x{j}": column for j, column in enumerate(numbers.T)}
    terms = [*data, "g", *["offset(o)"] * bool(offset.any()), str(int(intercept))]
    data |= {"g": [f"v{k:02}" for k in g], "y": y, "w": weights.astype(float), "o": offset}
    x = np.column_stack([np.ones((n, int(intercept))), numbers, dummies])
    return Problem(family, link, "y ~ " + " + ".join(terms), data, x)


def separation(x, ways):
    """By linear programming: which rows are separated, and each coefficient's limit or 0."""
    x = x / np.abs(x).max(axis=0)
    n, p = x.shape
    edge = ways != 0
    signed, fixed = ways[edge, None] * x[edge], x[~edge]
    m = len(signed)
    moves = optimize.linprog(
        np.r_[np.zeros(p), -np.ones(m)],
        A_ub=sparse.hstack([-signed, sparse.eye(m)]),
        b_ub=np.zeros(m),
        A_eq=sparse.hstack([fixed, sparse.csr_array((n - m, m))]),
        b_eq=np.zeros(n - m),
        bounds=[(None, None)] * p + [(0, 1)] * m,
    ).x[p:]
    separated = np.zeros(n, bool)
    separated[edge] = moves > 0.5
    limits = np.array([limit_of(e, signed, fixed) for e in np.eye(p)] if moves.any() else [0] * p)
    return separated, limits


def limit_of(row, signed, fixed):
    """0, an infinity or NaN: what becomes of `row` times the coefficients."""
    constraints = {
        "A_ub": -signed,
        "b_ub": 0 * signed[:, 0],
        "A_eq": fixed,
        "b_eq": 0 * fixed[:, 0],
    }
    up, down = (
        optimize.linprog(s * row, **constraints, bounds=(-1, 1)).fun < -1e-9 for s in (-1, 1)
    )
    return np.nan if up and down else np.inf if up else -np.inf if down else 0
