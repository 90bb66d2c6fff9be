"""Prints the table of docs/accuracy.md: each special function's error against mpmath.

python bench/accuracy.py [POINTS]
"""

import math
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import mpmath as mp
import numpy as np

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT / "tests/python"))
import exact  # noqa: E402

Draw = Callable[[np.random.Generator], tuple[float, ...]]


class Case(NamedTuple):
    meaning: str
    where: str
    draw: Draw
    truth: Callable[..., Any]
    # Beside a zero, the error is in ulps of this.
    floor: float = 0


def spread(low: float, high: float, signed: bool = False) -> Draw:
    """Even in the logarithm; but half of the points lie within a factor of 30 from 1."""

    def draw(rng: np.random.Generator) -> tuple[float, ...]:
        ends = (low, high) if rng.random() < 0.5 else (max(low, 1 / 30), min(high, 30))
        size = math.exp(rng.uniform(*np.log(ends)))
        return (size * rng.choice([-1, 1]) if signed else size,)

    return draw


def nearby(rng: np.random.Generator) -> tuple[float, ...]:
    (x,) = spread(1e-6, 1e12)(rng)
    return x, x * math.exp(spread(1e-9, 20, True)(rng)[0])


def with_step(rng: np.random.Generator) -> tuple[float, ...]:
    return spread(1e-6, 1e12)(rng) + spread(1e-3, 100)(rng)


def gamma_point(rng: np.random.Generator) -> tuple[float, ...]:
    (a,) = spread(1e-6, 1e9)(rng)
    return a, max(a + rng.uniform(-3, 3) * math.sqrt(a + 0.3), min(a, 1) * rng.random())


def beta_point(rng: np.random.Generator) -> tuple[float, ...]:
    a, b = spread(1e-6, 1e3)(rng) + spread(1e-6, 1e3)(rng)
    logit = math.log((a + 0.3) / (b + 0.3)) + rng.uniform(-3, 3) * math.sqrt(
        1 / (a + 0.3) + 1 / (b + 0.3)
    )
    return a, b, round(2**40 / (1 + math.exp(-logit))) / 2**40


def rest(x: Any) -> Any:
    return mp.loggamma(x + 1) - x * mp.log(x) + x


def gap(x: Any) -> Any:
    return mp.log(x) - mp.digamma(x)


def mills(x: Any) -> Any:
    return mp.ncdf(-x) / mp.npdf(x)


def root(function: Callable[[Any], Any], target: Any, start: Any) -> Any:
    return mp.exp(mp.findroot(lambda u: function(mp.exp(u)) - target, mp.log(start)))


WIDE = spread(1e-12, 1e15)
CASES = {
    "exp": Case("eˣ", "±700", spread(1e-9, 700, True), mp.exp),
    "expm1": Case("eˣ - 1", "±700", spread(1e-20, 700, True), mp.expm1),
    "exp_excess": Case("eˣ - 1 - x", "±700", spread(1e-12, 700, True), lambda x: mp.expm1(x) - x),
    "log": Case("log x", "1e-305 to 1e305", spread(1e-305, 1e305), mp.log),
    "log1p": Case("log(1 + x)", "±1", spread(1e-20, 1, True), mp.log1p),
    "log_excess": Case("x - log(1 + x)", "±1", spread(1e-12, 1, True), lambda x: x - mp.log1p(x)),
    "log_ratio": Case("log(x/m)", "1e-6 to 1e12", nearby, lambda x, m: mp.log(x / m)),
    "deviance_part": Case(
        "x log(x/m) + m - x", "1e-6 to 1e12", nearby, lambda x, m: x * mp.log(x / m) + m - x
    ),
    "sin": Case("sin x", "±1e6", spread(1e-9, 1e6, True), mp.sin),
    "small_turn": Case("sin x", "±π/2", spread(1e-9, math.pi / 2, True), mp.sin),
    "atan": Case("arctan x", "±1e15", spread(1e-12, 1e15, True), mp.atan),
    "log_gamma": Case("log Γ(x)", "1e-12 to 1e15", WIDE, mp.loggamma, 1),
    "log_factorial_rest": Case("log x! - x log x + x", "1e-12 to 1e15", WIDE, rest),
    "stirling_error": Case(
        "that, less log(2πx)/2",
        "1e-12 to 1e15",
        WIDE,
        lambda x: rest(x) - mp.log(2 * mp.pi * x) / 2,
    ),
    "log_gamma_step": Case(
        "log(Γ(x + s) / Γ(x) xˢ)",
        "1e-6 to 1e12",
        with_step,
        lambda x, s: mp.loggamma(x + s) - mp.loggamma(x) - s * mp.log(x),
        1,
    ),
    "shape_divergence": Case(
        "the Bregman divergence of log Γ(x) - x log x",
        "1e-6 to 1e12",
        nearby,
        lambda a, b: rest(b) - rest(a) - mp.log(b / a) + (b - a) * gap(a),
    ),
    "digamma_gap": Case("log x - ψ(x)", "1e-12 to 1e15", WIDE, gap),
    "digamma_step": Case(
        "ψ(x + s) - ψ(x)", "1e-6 to 1e12", with_step, lambda x, s: mp.digamma(x + s) - mp.digamma(x)
    ),
    "trigamma_gap": Case("ψ'(x) - 1/x", "1e-12 to 1e15", WIDE, lambda x: mp.psi(1, x) - 1 / x),
    "inverse_digamma_gap": Case(
        "the inverse of log x - ψ(x)",
        "1e-12 to 1e15",
        WIDE,
        lambda y: root(lambda x: mp.log(gap(x)), mp.log(y), 0.7 / y),
    ),
    "inverse_digamma": Case(
        "the inverse of ψ",
        "±30",
        spread(1e-3, 30, True),
        lambda y: root(mp.digamma, y, mp.exp(y) + 0.5 if y > -2 else -1 / y),
    ),
    "mills_ratio": Case("the normal's sf over its pdf", "0 to 1e8", spread(1e-9, 1e8), mills),
    "mills_ratio_fall": Case(
        "its fall over a step",
        "0 to 1e8",
        lambda rng: spread(1e-9, 1e8)(rng) + spread(1e-9, 1e3)(rng),
        lambda x, s: mills(x) - mills(x + s),
    ),
    "normal_depth": Case(
        "the normal's isf",
        "1e-300 to 1/2",
        spread(1e-300, 0.5),
        lambda p: root(lambda z: mp.log(mp.ncdf(-z)), mp.log(p), mp.sqrt(-mp.log(2 * p))),
    ),
    "log_scaled_bessel": Case(
        "log I₀(x) - x", "1e-12 to 1e15", WIDE, lambda x: mp.log(mp.besseli(0, x)) - x, 1
    ),
    "bessel_shortfall": Case(
        "x (1 - I₁(x)/I₀(x))",
        "1e-12 to 1e15",
        WIDE,
        lambda x: x * (1 - mp.besseli(1, x) / mp.besseli(0, x)),
    ),
    "scaled_exponential_integral": Case(
        "eˣ E₁(x)", "1e-12 to 1e15", WIDE, lambda x: mp.exp(x) * mp.e1(x)
    ),
    "gamma_tail": Case(
        "the gamma's smaller tail",
        "shape 1e-6 to 1e9, ±3 sd",
        gamma_point,
        lambda *x: min(exact.gamma_tails(*x)),
    ),
    "beta_tail": Case(
        "the beta's smaller tail",
        "shapes 1e-6 to 1e3, ±3 sd",
        beta_point,
        lambda a, b, x: min(exact.beta_tails(a, b, x, 1 - x)),
    ),
}


def errors(name: str, points: int) -> Iterator[float]:
    """In ulps, for each point and instruction set."""
    case = CASES[name]
    rng = np.random.default_rng(0)
    rows = [case.draw(rng) for _ in range(points)]
    lines = "".join(
        f"{name} {' '.join(repr(float(x)) for x in (*row, 0, 0)[:3])}\n" for row in rows
    )
    done = subprocess.run(
        [ROOT / "build/bench/expfam_special"],
        input=lines,
        capture_output=True,
        text=True,
        check=True,
    )
    for row, line in zip(rows, done.stdout.splitlines(), strict=True):
        truth = case.truth(*map(mp.mpf, row))
        unit = math.ulp(max(abs(float(truth)), case.floor))
        yield from (float(abs(float(value) - truth) / unit) for value in line.split())


def main() -> None:
    points = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
    print(
        "| function | what it is | arguments | mean | largest |\n| --- | --- | --- | ---: | ---: |"
    )
    for name, case in CASES.items():
        found = np.array(list(errors(name, points)))
        mark = " (*)" if case.floor else ""
        print(
            f"| `{name}` | {case.meaning}{mark} | {case.where} |",
            f"{found.mean():.1f} | {math.ceil(found.max())} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
