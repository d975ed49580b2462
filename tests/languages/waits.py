"""Usage: waits.py gil|lock|loop|forever"""

import asyncio
import sys
import threading
import time


def crunch() -> None:
    while True:
        sum(range(2000))


def gil() -> None:
    threading.Thread(target=crunch, daemon=True).start()
    for _ in range(50):
        time.sleep(0.001)


def hold(shared: threading.Lock, held: threading.Event) -> None:
    with shared:
        held.set()
        time.sleep(0.25)  # holds


def lock() -> None:
    shared, held = threading.Lock(), threading.Event()
    threading.Thread(target=hold, args=(shared, held)).start()
    held.wait()
    with shared:  # wants
        pass


async def blocks() -> None:
    await asyncio.sleep(0.1)
    time.sleep(0.25)  # blocks


def loop() -> None:
    asyncio.run(blocks())


def größe() -> None:
    time.sleep(60)  # forever


def forever() -> None:
    print("ready", flush=True)
    größe()


{"gil": gil, "lock": lock, "loop": loop, "forever": forever}[sys.argv[1]]()
