"""Simulation-based calibration of NUTS (Talts and others 2018).

Each replicate draws the parameters from the prior and eight rows from the model, and ranks the
parameters among 99 thinned draws of the posterior. If the draws are right, the ranks are uniform.
Refused fits have no rank, so many of them would bias the test.
"""

import argparse
import warnings

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

import expfam as ef

ROWS, KEPT, BINS = 8, 99, 20
FURTHER = {"binomial": [], "gaussian": ["(sigma)"], "negbinomial": ["(theta)"]}


def replicate(family: str, rng: np.random.Generator) -> NDArray[np.int64]:
    """The rank of each true parameter, from 0 to KEPT."""
    x = np.linspace(-1, 1.5, ROWS)
    truth = np.r_[rng.normal([0.5, 0], [1, 1.5]), rng.gamma(2, 1, len(FURTHER[family]))]
    eta = truth[0] + truth[1] * x
    if family == "binomial":
        y = rng.binomial(1, special.expit(eta)).astype(float)
    elif family == "gaussian":
        y = rng.normal(eta, truth[2])
    else:
        y = rng.poisson(rng.gamma(truth[2], np.exp(eta) / truth[2])).astype(float)
    prior = ["(Intercept)=normal(0.5, 1)", "x=normal(0, 1.5)"]
    prior += [f"{name}=gamma(2, 1)" for name in FURTHER[family]]
    seed = int(rng.integers(2**31))
    fit = ef.fit(
        "y ~ x", {"y": y, "x": x}, family, method="nuts", prior=prior, seed=seed, threads=1
    )
    draws = fit.draws.reshape(-1, len(truth))
    return np.asarray((draws[:: len(draws) // KEPT][:KEPT] < truth).sum(axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=1000, help="for each family")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ef.ExpfamWarning)
    for index, (family, further) in enumerate(FURTHER.items()):
        rng = np.random.default_rng([arguments.seed, index])
        names = ["(Intercept)", "x", *further]
        counts = np.zeros((len(names), BINS))
        refused = 0
        for _ in range(arguments.replicates):
            try:
                counts[range(len(names)), replicate(family, rng) * BINS // (KEPT + 1)] += 1
            except ef.NoAnswerError:
                refused += 1
        print(f"{family}: {refused} of {arguments.replicates} fits refused")
        for name, row in zip(names, counts, strict=True):
            print(f"  {name:12} p = {stats.chisquare(row).pvalue:.3f}", flush=True)


if __name__ == "__main__":
    main()
