"""Usage: waits.py gil|lock|loop|forever|tasks|deadlock|collector"""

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


async def refresh(shared: asyncio.Lock) -> None:
    await shared.acquire()
    try:
        await asyncio.sleep(60)  # keeps
    finally:
        shared.release()


async def decoy(shared: asyncio.Lock) -> None:
    async with asyncio.Lock():
        await asyncio.sleep(60)
    shared.locked()


async def quote() -> None:
    shared = asyncio.Lock()
    others = [asyncio.create_task(job(shared)) for job in (decoy, refresh)]
    await asyncio.sleep(0)
    print("ready", len(others), flush=True)
    async with shared:  # awaits
        pass


def tasks() -> None:
    asyncio.run(quote())


async def transfer(first: asyncio.Lock, second: asyncio.Lock) -> None:
    async with first:
        await asyncio.sleep(0)
        print("ready", flush=True)
        async with second:  # crosses
            pass


async def cross() -> None:
    one, other = asyncio.Lock(), asyncio.Lock()
    await asyncio.gather(transfer(one, other), transfer(other, one))


def deadlock() -> None:
    asyncio.run(cross())


def collector() -> None:
    import gc

    kept = [[n] for n in range(200_000)]
    print("ready", len(kept), flush=True)
    while True:
        gc.collect()  # collects


globals()[sys.argv[1]]()
