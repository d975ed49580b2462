"""Workers append results to one file. They compute each inside its lock, or outside it."""

import multiprocessing
import sys

import filelock


def compute(number: int) -> int:
    return sum(range(12_000_000 + number))


def work(number: int) -> None:
    result = compute(number) if sys.argv[1] == "outside" else None
    with filelock.FileLock("results.lock"), open("results", "a") as results:
        print(result or compute(number), file=results)


if __name__ == "__main__":
    with multiprocessing.Pool(2) as pool:
        pool.map(work, range(8), 1)
