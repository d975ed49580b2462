"""What the servers here do for a request, and in the background. MODE chooses the planted cause.

Each cause has decoys: tasks that hold another lock of the same kind, that have the lock at hand
without holding it, or that held it a moment ago. Their functions' names begin with `decoy`."""

import asyncio
import contextlib
import itertools
import os
import random
from collections.abc import AsyncIterator, Awaitable, Callable

MODE = os.environ["MODE"]
IS_CURED = bool(os.environ.get("CURED"))
HOLD_SECONDS = 0.08
background: list[asyncio.Task[None]] = []


class Rates:
    def __init__(self) -> None:
        self.lock = asyncio.Lock()
        self.other = asyncio.Lock()
        self.slots = asyncio.Semaphore(16 if IS_CURED else 2)

    @contextlib.asynccontextmanager
    async def editing(self) -> AsyncIterator[None]:
        async with self.lock:
            yield


async def call_bank() -> None:
    await asyncio.sleep(HOLD_SECONDS)


async def refresh_in_block(rates: Rates) -> None:
    if IS_CURED:
        await call_bank()
    async with rates.lock:
        if not IS_CURED:
            await call_bank()


async def refresh_by_calls(rates: Rates) -> None:
    await rates.lock.acquire()
    try:
        await call_bank()
    finally:
        rates.lock.release()


async def refresh_in_manager(rates: Rates) -> None:
    async with rates.editing():
        await call_bank()


async def refresh_with_limit(rates: Rates) -> None:
    async with rates.lock:
        await asyncio.wait_for(call_bank(), 5)


async def decoy_other_lock(rates: Rates) -> None:
    async with rates.other:
        await call_bank()


async def decoy_at_hand(rates: Rates) -> None:
    lock = rates.lock
    await call_bank()
    lock.locked()


async def decoy_has_released(rates: Rates) -> None:
    await rates.lock.acquire()
    try:
        pass
    finally:
        rates.lock.release()
    await call_bank()


Job = Callable[[Rates], Awaitable[None]]


async def repeat(rates: Rates, jobs: list[Job], pause: float) -> None:
    for job in itertools.cycle(jobs):
        await asyncio.sleep(pause * random.uniform(0.8, 1.2))
        await job(rates)


async def stand_by() -> None:
    await asyncio.Event().wait()


def open_rates() -> Rates:
    rates = Rates()
    holders: dict[str, list[Job]] = {
        "block": [refresh_in_block],
        "mixed": [refresh_in_block, refresh_by_calls, refresh_in_manager, refresh_with_limit],
    }
    work = [repeat(rates, holders[MODE], 0.1)] if MODE in holders else []
    for decoy in decoy_other_lock, decoy_other_lock, decoy_at_hand, decoy_has_released:
        work.append(repeat(rates, [decoy], 0.01))
    work += [stand_by() for _ in range(int(os.environ.get("IDLE_TASKS", "0")))]
    background.extend(map(asyncio.create_task, work))
    return rates


async def convert(rates: Rates) -> None:
    if MODE == "slots":
        async with rates.slots:
            await asyncio.sleep(0.01)
    else:
        async with rates.lock:
            pass
