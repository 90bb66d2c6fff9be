"""Times each case through C++, the command and Python, at three sizes, beside its fastest peer."""

import argparse
import contextlib
import json
import math
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from cases import CASES
from data import Arrays, margins_of
from fits import Case, Peers
from scipy.io import mmwrite
from scipy.sparse import hstack, issparse
from timing import best_time

import expfam as ef

BUILD = Path(__file__).resolve().parents[1] / "build"
MODEL = "model.json"
SMALLER = "smaller.json"
# What a command reads, if not the data alone.
FILES = {
    "predict": [MODEL, "data.csv"],
    "score": [MODEL, "data.csv"],
    "compare": [SMALLER, MODEL],
    "sample": [MODEL],
}


def prepare(case: Case, data: Any) -> Case:
    """Writes the files that the tools read, and fills in the size."""
    if isinstance(data, int):
        words = [word.format(data, log=math.log(data)) for word in case.words]
        size = np.linspace(0, 1, data).tolist() if case.verb == "maxent" else data
        options = {key: size if value == "{}" else value for key, value in case.options.items()}
        return case._replace(words=words, options=options)
    if isinstance(data, pd.DataFrame):
        pl.from_pandas(data).write_csv("data.csv")
    elif issparse(data.x):
        mmwrite("data.mtx", hstack([data.y[:, None], data.x]))
    if case.verb == "calibrate":
        margins_of(data).to_csv("targets.csv", index=False)
    if case.verb in ("predict", "score", "compare"):
        ef.fit("y ~ .", data, "binomial").save(MODEL)
        ef.fit("y ~ x0", data, "binomial").save(SMALLER)
    if case.verb == "sample":
        ef.mixture(data, ".", family="mvnormal", components=3).save(MODEL)
        return case._replace(options={"n": len(data)})
    return case


def python_call(case: Case, data: Any) -> Callable[[], Any]:
    verb, words, options = case.verb, case.words, case.options
    if isinstance(data, Arrays):
        return lambda: ef.fit_arrays(*data, **options)
    if verb in ("predict", "score"):
        method = getattr(ef.load(MODEL), verb)
        return lambda: method(data)
    if verb == "compare":
        return partial(ef.compare, *map(ef.load, FILES[verb]))
    if verb == "sample":
        return partial(ef.load(MODEL).sample, options["n"], seed=0)
    if verb == "margins":
        return lambda: ef.fit(*words, data, **options).margins(data)
    if verb == "dist":
        return lambda: ef.dist(*words).sample(options["sample"], seed=0)
    if verb == "maxent":
        return lambda: ef.maxent(*options.values())
    table = [data] if isinstance(data, pd.DataFrame) else []
    arguments = [*words, *table] if verb in ("fit", "anova") else [*table, *words]
    return lambda: getattr(ef, verb)(*arguments, **options)


def files_of(case: Case, data: Any) -> list[str]:
    return FILES.get(case.verb, ["data.csv"] if isinstance(data, pd.DataFrame) else [])


def time_command(case: Case, data: Any) -> float:
    verb = ["fit", "--margins"] if case.verb == "margins" else [case.verb]
    words = [*files_of(case, data), *case.words]
    for key, value in case.options.items():
        for one in value if key in ("prior", "moment") and isinstance(value, list) else [value]:
            words += [
                "--" + key.strip("_").replace("_", "-"),
                "out.csv" if one is True else str(one),
            ]
    command = [BUILD / "bin/expfam", *verb, *words]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return best_time(lambda: subprocess.check_call(command, **quiet))[0]


def time_library(case: Case) -> tuple[float, float]:
    """The seconds, and the rise in the peak of memory in MB."""
    job = json.dumps({"words": case.words, **case.options})
    printed = subprocess.check_output(
        [BUILD / "bench/expfam_library", case.verb], input=job.encode()
    )
    seconds, megabytes = map(float, printed.split())
    return seconds, megabytes


def script_overhead(files: list[str]) -> float:
    """The least that a peer's script adds: Python starts, and Polars reads any file."""
    script = "import polars; polars.read_csv('data.csv')" if "data.csv" in files else "import numpy"
    return best_time(lambda: subprocess.check_call([sys.executable, "-c", script]))[0]


def fastest(case: Case, others: Peers, data: Any, answer: float) -> tuple[float, str]:
    """Of the peers that reach the answer."""
    times = []
    for name, peer in others.items():
        seconds, theirs = peer(data)
        gap = (theirs - answer) / abs(answer)
        if (gap if case.floor else abs(gap)) <= case.tolerance:
            times.append((seconds, name))
        else:
            print(f"{name} gives {theirs}, and expfam {answer}", file=sys.stderr)
    return min(times, default=(math.nan, "none agrees"))


def short(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.0f}" if value >= 10 else f"{value:.2g}"


def row(name: str, seed: int, sizes: list[int], alone: bool) -> str:
    case = CASES[name]
    cells, others, peer, megabytes = [], {} if alone else case.peers, "", math.nan
    for k in sizes:
        data = case.make(np.random.default_rng([seed, k]), case.sizes[k])
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            job = prepare(case, data)
            time.sleep(0.2)  # other libraries' threads spin for a while
            python, result = best_time(python_call(job, data))
            library = command = overhead = math.nan
            if not isinstance(data, Arrays):
                (library, megabytes), command = time_library(job), time_command(job, data)
                overhead = script_overhead(files_of(job, data))
            theirs, peer = fastest(case, others, data, case.answer(result, data))
        if k == 1 and peer in others:
            others = {peer: others[peer]}
        ratios = [theirs / library, (theirs + overhead) / command, theirs / python]
        values = [1e3 * library, 1e3 * command, 1e3 * python] if alone else ratios
        cells += [" / ".join(filter(None, map(short, values))), short(1e3 * python)]
    return f"| {' | '.join([name, peer, *cells, short(megabytes)])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--sizes", type=int, nargs="+", default=[0, 1, 2], help="0 is the small one"
    )
    parser.add_argument("--alone", action="store_true", help="print expfam's ms in place of ratios")
    options = parser.parse_args()
    if tuned := [name for name in os.environ if name.startswith("OPENBLAS_")]:
        sys.exit(f"unset {', '.join(tuned)}: the peers get their library's own choices")
    warnings.simplefilter("ignore")
    for name in options.cases:
        print(row(name, options.seed, options.sizes, options.alone), flush=True)


if __name__ == "__main__":
    main()
