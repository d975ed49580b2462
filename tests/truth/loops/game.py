"""Thirty frames a second. Now and then it compresses a screenshot, and waits for that or goes on."""
import pathlib
import subprocess
import sys
import time

PERIOD = 1 / 30


def draw() -> None:
    sum(x * x for x in range(40_000))


def take_screenshot(waits: bool) -> None:
    compressor = subprocess.Popen(["nice", "gzip", "-c", "screen"], stdout=subprocess.DEVNULL)
    if waits:
        compressor.wait()


def main() -> None:
    deadline = last = time.monotonic()
    gap = 0.0
    for frame in range(1, 90):
        draw()
        if frame % 35 == 0:
            take_screenshot(sys.argv[1] == "wait")
        deadline = max(deadline + PERIOD, time.monotonic())
        time.sleep(max(deadline - time.monotonic(), 0))
        gap, last = max(gap, time.monotonic() - last), time.monotonic()
    pathlib.Path("gap").write_text(f"{gap * 1000:.0f}\n")


main()
