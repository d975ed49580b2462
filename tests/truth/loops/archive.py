"""Reads raw video. Once it closes a segment, which is slow, and waits for that or goes on."""
import pathlib
import sys
import threading
import time

FRAME_BYTES = 320 * 240 * 3 // 2


def rotate_segment() -> None:
    time.sleep(0.4)


def main() -> None:
    arrivals: list[float] = []
    while sys.stdin.buffer.read(FRAME_BYTES):
        arrivals.append(time.monotonic())
        if len(arrivals) == 30 and sys.argv[1] == "wait":
            rotate_segment()
        elif len(arrivals) == 30:
            threading.Thread(target=rotate_segment).start()
    gap = max(later - earlier for earlier, later in zip(arrivals, arrivals[1:]))
    pathlib.Path("gap").write_text(f"{gap * 1000:.0f}\n")


main()
