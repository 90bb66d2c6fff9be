"""Times raking to 8 margins beside R's survey package, to the same tolerance.

python bench/raking.py [--rows N] [--seed S]
"""

import argparse
import subprocess
import tempfile
import timeit
from pathlib import Path

import numpy as np
import pandas as pd

import expfam as ef

LEVELS = (2, 3, 4, 5, 6, 8, 10, 12)
TOLERANCE = 1e-9


def survey(rows: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Correlated factors, and the margins that some other weights give them."""
    rng = np.random.default_rng(seed)
    common = rng.normal(size=rows)
    table = pd.DataFrame({"base": rng.uniform(50, 150, rows)})
    tilt = np.zeros(rows)
    for k, count in enumerate(LEVELS):
        codes = pd.qcut(0.5 * common + rng.normal(size=rows), count, labels=False)
        table[f"f{k}"] = pd.Categorical.from_codes(codes, [f"l{j:02}" for j in range(count)])
        tilt += rng.normal(0, 0.25, count)[codes]
    weights = table["base"] * np.exp(tilt + 0.2 * common)
    targets = [
        (name, level, total)
        for name in table.columns[1:]
        for level, total in weights.groupby(table[name], observed=True).sum().items()
    ]
    return table, pd.DataFrame(targets, columns=["variable", "level", "target"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    table, targets = survey(options.rows, options.seed)

    def rake() -> float:
        return ef.calibrate(table, targets, weights="base").effective_n

    ours = min(timeit.repeat(rake, number=1, repeat=5))
    size = rake()
    print(f"expfam {ours:.3f} s, effective size {size:.6f}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, "rows.csv"), Path(folder, "targets.csv")]
        table.to_csv(files[0], index=False)
        targets.to_csv(files[1], index=False)
        script = Path(__file__).with_name("survey.R")
        printed = subprocess.check_output(["Rscript", script, *files, str(TOLERANCE)], text=True)
    for name, seconds, theirs in map(str.split, printed.strip().splitlines()[-2:]):
        np.testing.assert_allclose(float(theirs), size, rtol=1e-7)
        print(f"{name} {seconds} s, {float(seconds) / ours:.0f}x")


if __name__ == "__main__":
    main()
