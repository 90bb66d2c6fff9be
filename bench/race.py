"""Times expfam beside its peers, and measures the memory that it adds. `make bench` runs it."""

import argparse
import math
import multiprocessing
import os
import pickle
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import contenders
import numpy as np
from cases import CASES, Arrays


def load(folder: Path) -> Any:
    return pickle.loads((folder / "data.pickle").read_bytes())


def time_one(name: str, family: str, folder: Path) -> contenders.Timing:
    return getattr(contenders, name)(load(folder), family, folder / "data.csv")


def peak_megabytes() -> float:
    """Of resident memory, on Linux."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def megabytes_added(family: str, folder: Path) -> float:
    """The rise in that peak during one fit."""
    import expfam as ef

    ef.fit("y ~ 1", {"y": [1, 2]})  # loads the libraries
    data = load(folder)
    Path("/proc/self/clear_refs").write_text("5")
    before = peak_megabytes()
    contenders.fit_expfam(data, family)
    return peak_megabytes() - before


def alone(function: Callable[..., Any], *arguments: Any) -> Any:
    """In a process of its own, so that no tool's idle threads slow another."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def race(name: str, seed: int, scale: float) -> str:
    case = CASES[name]
    data = case.make(np.random.default_rng(seed), scale)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "data.pickle").write_bytes(pickle.dumps(data))
        if not isinstance(data, Arrays):
            data.to_csv(folder / "data.csv", index=False)
        timings = {tool: alone(time_one, tool, case.family, folder) for tool in case.contenders}
        memory = f"{alone(megabytes_added, case.family, folder):.1f}" if "expfam" in timings else ""
    ours, deviance = timings.pop(case.contenders[0])
    peer = min(timings, key=lambda tool: timings[tool][0])
    theirs, their_deviance = timings[peer]
    if not math.isclose(deviance, their_deviance, rel_tol=1e-7):
        raise SystemExit(f"{name}: the deviance is {deviance}, but {peer}'s is {their_deviance}")
    cells = [name, f"{ours * 1e3:.3g}", peer, f"{theirs * 1e3:.4g}", f"{theirs / ours:.1f}", memory]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of rows")
    options = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("OPENBLAS_")]:
        del os.environ[name]  # the peers get their library's own choice of kernel and threads
    print("| case | expfam, ms | fastest peer | its ms | ratio | MB added |")
    for name in options.cases:
        print(race(name, options.seed, options.scale), flush=True)


if __name__ == "__main__":
    main()
