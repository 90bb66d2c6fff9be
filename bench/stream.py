"""Times `expfam update` on a long stream, beside parsing the same columns and no more.

python bench/stream.py [--millions N]
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

BUILD = Path(__file__).parents[1] / "build"
CASES = {
    "bernoulli": ["won", "--likelihood", "bernoulli", "--prior", "beta(1, 1)"],
    "by group": ["won", "--likelihood", "bernoulli", "--prior", "beta(1, 1)", "--by", "page"],
    "normal": ["spent", "--likelihood", "normal", "--prior", "normalgamma(0, 1, 1, 1)"],
}


def million_rows() -> bytes:
    rng = np.random.default_rng(0)
    columns = rng.choice(["old", "new", "bold"], 10**6), rng.random(10**6), rng.normal(40, 5, 10**6)
    return "".join(
        f"{g},{int(u < 0.1)},{x:.2f}\n" for g, u, x in zip(*columns, strict=True)
    ).encode()


def feed(command: list[str], block: bytes, repeats: int) -> tuple[float, int]:
    """The seconds and the peak megabytes of a command whose standard input is the stream."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as child:
        assert child.stdin is not None
        child.stdin.write(b"page,won,spent\n")
        for _ in range(repeats):
            child.stdin.write(block)
        status = Path(f"/proc/{child.pid}/status").read_text()
    if child.returncode != 0:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, int(status.split("VmHWM:")[1].split()[0]) // 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=int, default=100)
    millions = parser.parse_args().millions
    block = million_rows()
    print(f"wc -l      {feed(['wc', '-l'], block, millions)[0]:.2f} s")
    for name, words in CASES.items():
        columns = [words[0], *words[6:]]
        commands = (
            [f"{BUILD}/bench/expfam_read", *columns],
            [f"{BUILD}/bin/expfam", "update", "-", *words],
        )
        runs = np.array(
            [[feed(command, block, millions) for command in commands] for _ in range(3)]
        )
        read, updated = runs[:, :, 0].min(axis=0)
        peak = runs[:, 1, 1].max()
        print(
            f"{name:10} {updated:.2f} s, {updated / read:.2f}x reading, {read:.2f} s; {peak:.0f} MB"
        )


if __name__ == "__main__":
    main()
