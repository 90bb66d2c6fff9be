"""Times the further families, robust errors and a sparse lasso path beside their peers.

Each tool gives one number, which must agree with expfam's: the first slope, its standard error, or
the path's last deviance.
"""

import argparse
import math
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from cases import Floats, predictors
from contenders import Timing, best_time
from race import alone, peak_megabytes
from scipy import sparse


class Rows(NamedTuple):
    x: Any
    y: Floats
    cluster: Any = None


def make(case: str, seed: int, scale: float) -> Rows:
    rng = np.random.default_rng(seed)
    if case == "sparse-lasso":
        n, p = int(1e6 * scale), int(1e5 * scale)
        columns = np.sort(rng.integers(0, p, (n, 10), np.int32)).ravel()
        x = sparse.csr_array(
            (rng.standard_normal(10 * n), columns, np.arange(0, 10 * n + 1, 10, np.int32)), (n, p)
        )
        x.sum_duplicates()
        log_odds = x @ (rng.standard_normal(p) * (rng.random(p) < 0.05)) - 0.5
        return Rows(x, 1.0 * (rng.logistic(size=n) < log_odds))
    n = int(200_000 * scale)
    x = predictors(rng, n, 30)
    slopes = rng.normal(0, 0.1, (30, 5))
    slopes[0] = [0.3, 0.6, 0, 0.1, 0.2]
    mean = np.exp(x @ slopes[:, 0])
    share = mean / (1 + mean)
    draw: dict[str, Callable[[], Any]] = {
        "negbinomial": lambda: rng.poisson(rng.gamma(2, mean / 2)),
        "tweedie": lambda: rng.gamma(rng.poisson(np.sqrt(mean)), np.sqrt(mean)),
        "multinomial": lambda: np.argmax(x @ slopes + rng.gumbel(size=(n, 5)), axis=1),
        "beta": lambda: rng.beta(20 * share, 20 * (1 - share)),
    }
    return Rows(x, 1.0 * draw.get(case, lambda: rng.poisson(mean))(), rng.integers(0, 1000, n))


def expfam(case: str, rows: Rows) -> float:
    import expfam as ef

    x, y, cluster = rows
    if case == "sparse-lasso":
        return ef.fit_arrays(x, y, "binomial", lambda_="path", lambda_min_ratio=0.01).deviance
    if case == "hc3":
        return ef.fit_arrays(x, y, "poisson", vcov="hc3").std_error.item(1)
    if case == "cluster":
        return ef.fit_arrays(x, y, "poisson", cluster=cluster).std_error.item(1)
    return ef.fit_arrays(x, y, "tweedie(power=1.5)" if case == "tweedie" else case).estimate.item(1)


def statsmodels(case: str, rows: Rows) -> float:
    import statsmodels.api as sm
    from statsmodels.othermod.betareg import BetaModel

    x, y = sm.add_constant(rows.x), rows.y
    if case in ("hc3", "cluster"):
        groups = {"cov_kwds": {"groups": rows.cluster}} if case == "cluster" else {}
        return float(sm.Poisson(y, x).fit(disp=False, cov_type=case, **groups).bse[1])
    if case == "tweedie":
        return float(sm.GLM(y, x, sm.families.Tweedie(var_power=1.5)).fit().params[1])
    model = {"negbinomial": sm.NegativeBinomial, "multinomial": sm.MNLogit, "beta": BetaModel}[case]
    return float(model(y, x).fit(disp=False, maxiter=500).params.T.flat[1])


def glum(case: str, rows: Rows) -> float:
    from glum import GeneralizedLinearRegressor

    family = "tweedie (1.5)" if case == "tweedie" else "poisson"
    model = GeneralizedLinearRegressor(family=family, link="log", alpha=0, gradient_tol=1e-6).fit(
        rows.x, rows.y
    )
    if case == "tweedie":
        return float(model.coef_[0])
    clusters = rows.cluster if case == "cluster" else None  # it has HC1 only
    return float(model.std_errors(rows.x, rows.y, robust=True, clusters=clusters)[1])


def sklearn(case: str, rows: Rows, solver: str) -> float:
    from sklearn.linear_model import LogisticRegression, TweedieRegressor

    options = {"solver": solver, "tol": 1e-6, "max_iter": 1000}
    if case == "tweedie":
        return float(TweedieRegressor(power=1.5, alpha=0, **options).fit(rows.x, rows.y).coef_[0])
    slopes = LogisticRegression(C=np.inf, **options).fit(rows.x, rows.y).coef_
    return float(slopes[1, 0] - slopes[0, 0])


IN_PYTHON: dict[str, Callable[[str, Rows], float]] = {
    "expfam": expfam,
    "statsmodels": statsmodels,
    "glum": glum,
    "sklearn_newton": lambda case, rows: sklearn(case, rows, "newton-cholesky"),
    "sklearn_lbfgs": lambda case, rows: sklearn(case, rows, "lbfgs"),
}
PEERS = {
    "negbinomial": ["MASS", "statsmodels"],
    "tweedie": ["statmod", "statsmodels", "glum", "sklearn_newton", "sklearn_lbfgs"],
    "multinomial": ["nnet", "statsmodels", "sklearn_newton", "sklearn_lbfgs"],
    "beta": ["betareg", "statsmodels"],
    "hc3": ["sandwich_hc3", "statsmodels", "glum"],
    "cluster": ["sandwich_cluster", "statsmodels", "glum"],
    "sparse-lasso": ["glmnet"],
}


def time_in_r(tool: str, rows: Rows) -> Timing:
    x = rows.x.tocsc() if tool == "glmnet" else rows.x
    parts = [x.indptr, x.indices, x.data] if tool == "glmnet" else [x.T.ravel(), rows.cluster]
    with tempfile.NamedTemporaryFile() as file:
        np.concatenate([rows.y, *parts]).tofile(file.name)
        script = Path(__file__).with_suffix(".R")
        output = subprocess.check_output(["Rscript", script, tool, file.name, *map(str, x.shape)])
    seconds, answer = map(float, output.split())
    return seconds, answer


def time_one(tool: str, case: str, seed: int, scale: float) -> tuple[float, float, float]:
    rows = make(case, seed, scale)
    if tool not in IN_PYTHON:
        return (*time_in_r(tool, rows), math.nan)
    Path("/proc/self/clear_refs").write_text("5")
    return (*best_time(lambda: IN_PYTHON[tool](case, rows)), peak_megabytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(PEERS), help=", ".join(PEERS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of rows")
    options = parser.parse_args()
    print("| case | expfam, ms | peers, ms | ratio | peak MB |")
    for case in options.cases:
        ours, answer, megabytes = alone(time_one, "expfam", case, options.seed, options.scale)
        times = {}
        for tool in PEERS[case]:
            times[tool], theirs, _ = alone(time_one, tool, case, options.seed, options.scale)
            if not math.isclose(answer, theirs, rel_tol=2e-3):
                raise SystemExit(f"{case}: the answer is {answer}, but {tool}'s is {theirs}")
        listed = ", ".join(f"{tool} {seconds * 1e3:.0f}" for tool, seconds in times.items())
        ratio = min(times.values()) / ours
        print(
            f"| {case} | {ours * 1e3:.1f} | {listed} | {ratio:.1f} | {megabytes:.0f} |", flush=True
        )


if __name__ == "__main__":
    main()
