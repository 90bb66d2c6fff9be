"""Times NUTS beside NumPyro, for 1000 effective draws of the worst mean or variance.

Warm-up counts for both. NumPyro's compilation does not, and its better mass matrix is taken.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from cases import Floats, logistic, predictors
from contenders import best_time
from race import alone, peak_megabytes

# The family, the rows, the numeric columns, and the levels of a factor.
CASES = {
    "logistic": ("binomial", 1000, 24, 1),
    "poisson": ("poisson", 2000, 20, 1),
    "negbinomial": ("negbinomial", 2000, 20, 1),
    "gaussian": ("gaussian", 2000, 20, 1),
    "factor": ("binomial", 5000, 5, 100),
}
EXTRAS = {"gaussian": "(sigma)", "negbinomial": "(theta)"}


def make(case: str, seed: int) -> tuple[Floats, Any, Floats]:
    family, rows, columns, levels = CASES[case]
    rng = np.random.default_rng(seed)
    x = predictors(rng, rows, columns)
    codes = rng.integers(0, levels, rows)
    eta = x @ rng.normal(0, 0.5 / np.sqrt(columns), columns) + rng.normal(0, 0.4, levels)[codes]
    responses = {
        "binomial": rng.logistic(size=rows) < eta,
        "poisson": rng.poisson(np.exp(eta)),
        "negbinomial": rng.poisson(rng.gamma(2, np.exp(eta) / 2)),
        "gaussian": rng.normal(eta),
    }
    return x, codes, 1.0 * responses[family]


def expfam(case: str, seed: int) -> tuple[float, Floats]:
    import expfam as ef

    x, codes, y = make(case, seed)
    family = CASES[case][0]
    table = pd.DataFrame(x).add_prefix("x").assign(y=y)
    if codes.any():
        table["g"] = pd.Categorical(codes)
    prior = ["normal(0, 2.5)", "(Intercept)=normal(0, 2.5)"]
    prior += [f"{EXTRAS[family]}=exponential(0.5)"] if family in EXTRAS else []
    return best_time(lambda: ef.fit("y ~ .", table, family, method="nuts", prior=prior).draws)


def numpyro(case: str, seed: int, dense: bool) -> tuple[float, Floats]:
    import numpyro

    numpyro.set_host_device_count(2)
    numpyro.enable_x64()
    import jax
    import jax.numpy as jnp
    from numpyro import distributions, infer

    x, codes, y = make(case, seed)
    family, _, columns, levels = CASES[case]

    def model() -> None:
        b = numpyro.sample("b", distributions.Normal(0, 2.5).expand([columns + levels]))
        eta = b[0] + x @ b[1 : columns + 1]
        if levels > 1:
            eta += jnp.append(0, b[columns + 1 :])[codes]
        if family in EXTRAS:
            extra = numpyro.sample("extra", distributions.Exponential(0.5))
        response = {
            "binomial": lambda: distributions.BernoulliLogits(eta),
            "poisson": lambda: distributions.Poisson(jnp.exp(eta)),
            "negbinomial": lambda: distributions.NegativeBinomial2(jnp.exp(eta), extra),
            "gaussian": lambda: distributions.Normal(eta, extra),
        }
        numpyro.sample("y", response[family](), obs=y)

    def chain(key: Any) -> Any:
        sampler = infer.NUTS(model, dense_mass=dense)
        run = infer.MCMC(sampler, num_warmup=500, num_samples=2000, progress_bar=False)
        run.run(key)
        return jnp.column_stack(list(run.get_samples().values()))

    chains = jax.pmap(chain)
    keys = jax.random.split(jax.random.key(seed), 2)
    np.asarray(chains(keys))
    start = time.perf_counter()
    draws = np.asarray(chains(keys))
    return time.perf_counter() - start, draws


def milliseconds(seconds: float, draws: Floats) -> float:
    from numpyro.diagnostics import effective_sample_size

    squares = (draws - draws.mean(axis=(0, 1))) ** 2
    return 1e6 * seconds / float(effective_sample_size(np.dstack([draws, squares])).min())


def million_rows(seed: int) -> str:
    import expfam as ef

    data = logistic(np.random.default_rng(seed), 1_000_000, 50)
    plain, _ = best_time(lambda: ef.fit_arrays(*data, "binomial"))
    Path("/proc/self/clear_refs").write_text("5")
    before = peak_megabytes()
    seconds, fit = best_time(lambda: ef.fit_arrays(*data, "binomial", method="bayes"))
    added = peak_megabytes() - before
    return f"1M x 50 by {fit.method}: {seconds:.2f} s, {seconds / plain:.1f} fits, {added:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print(alone(million_rows, options.seed))
    print("| case | expfam, ms | NumPyro, ms | ratio |")
    for case in options.cases:
        seconds, draws = alone(expfam, case, options.seed)
        peers = [alone(numpyro, case, options.seed, dense) for dense in (False, True)]
        gaps = (draws.mean(axis=(0, 1)) - peers[1][1].mean(axis=(0, 1))) / draws.std(axis=(0, 1))
        if np.abs(gaps).max() > 0.2:
            raise SystemExit(f"{case}: the posterior means differ by {np.abs(gaps).max():.2f} sd")
        ours, theirs = milliseconds(seconds, draws), min(milliseconds(*peer) for peer in peers)
        print(f"| {case} | {ours:.1f} | {theirs:.0f} | {theirs / ours:.1f} |", flush=True)


if __name__ == "__main__":
    main()
