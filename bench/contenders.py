"""How each tool fits a case. Each function returns its best time in seconds, and the deviance."""

import json
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from cases import Arrays
from scipy.special import xlogy

ROOT = Path(__file__).resolve().parents[1]
Timing = tuple[float, float]


def best_time(job: Callable[[], Any]) -> tuple[float, Any]:
    """Of three runs, or of as many as fit in a second."""
    best, runs, begun = np.inf, 0, time.perf_counter()
    while runs < 3 or time.perf_counter() - begun < 1:
        start = time.perf_counter()
        result = job()
        best, runs = min(best, time.perf_counter() - start), runs + 1
    return best, result


def deviance(family: str, y: Any, mean: Any) -> float:
    rest = xlogy(1 - y, (1 - y) / (1 - mean)) if family == "binomial" else mean - y
    return 2 * float(np.sum(xlogy(y, y / mean) + rest))


def fit_expfam(data: Any, family: str) -> Any:
    import expfam as ef

    return (
        ef.fit_arrays(*data, family) if isinstance(data, Arrays) else ef.fit("y ~ .", data, family)
    )


def expfam(data: Any, family: str, file: Path) -> Timing:
    seconds, fit = best_time(lambda: fit_expfam(data, family))
    return seconds, fit.deviance


def expfam_command(data: Any, family: str, file: Path) -> Timing:
    command = [ROOT / "build/bin/expfam", "fit", file, "y ~ .", "--family", family, "--json"]
    seconds, output = best_time(lambda: subprocess.check_output(command))
    return seconds, json.loads(output)["deviance"]


def sklearn(data: Arrays, solver: str) -> Timing:
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=np.inf, solver=solver, tol=1e-6, max_iter=1000)
    seconds, _ = best_time(lambda: model.fit(*data))
    return seconds, deviance("binomial", data.y, model.predict_proba(data.x)[:, 1])


def sklearn_newton(data: Arrays, family: str, file: Path) -> Timing:
    return sklearn(data, "newton-cholesky")


def sklearn_lbfgs(data: Arrays, family: str, file: Path) -> Timing:
    return sklearn(data, "lbfgs")


def statsmodels(data: Arrays, family: str, file: Path) -> Timing:
    from statsmodels.api import Logit, add_constant

    design = add_constant(data.x)
    seconds, result = best_time(lambda: Logit(data.y, design).fit(disp=False))
    return seconds, -2 * result.llf


def time_glum(load: Callable[[], Any], family: str) -> Timing:
    from glum import GeneralizedLinearRegressor

    model = GeneralizedLinearRegressor(family=family, alpha=0, drop_first=True, gradient_tol=1e-6)

    def job() -> tuple[Any, Any]:
        data = load()
        x, y = data if isinstance(data, Arrays) else (data.drop(columns="y"), data.y.to_numpy())
        model.fit(x, y)
        return x, y

    seconds, (x, y) = best_time(job)
    return seconds, deviance(family, y, model.predict(x))


def glum(data: Any, family: str, file: Path) -> Timing:
    return time_glum(lambda: data, family)


def polars_glum(data: Any, family: str, file: Path) -> Timing:
    import polars as pl

    def load() -> Any:
        table = pl.read_csv(file).cast({pl.String: pl.Categorical}).to_pandas()
        used = {
            name: c.cat.remove_unused_categories()
            for name, c in table.select_dtypes("category").items()
        }
        return table.assign(**used)

    return time_glum(load, family)


def time_fixest(family: str, file: Path, timed_part: str) -> Timing:
    output = subprocess.check_output(["Rscript", ROOT / "bench/fixest.R", file, family, timed_part])
    seconds, value = map(float, output.split())
    return seconds, value


def fixest(data: Any, family: str, file: Path) -> Timing:
    return time_fixest(family, file, "fit")


def fread_fixest(data: Any, family: str, file: Path) -> Timing:
    return time_fixest(family, file, "read-and-fit")
