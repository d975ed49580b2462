"""FastAPI behind a middleware. With PGPORT, each request borrows one of asyncpg's two connections."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from rates import IS_CURED, background, call_bank, convert, open_rates

app = FastAPI()


@app.middleware("http")
async def pass_on(request: Request, rest: Callable[[Request], Awaitable[Response]]) -> Response:
    return await rest(request)


async def refresh_ledger() -> None:
    """It keeps a connection while it waits for something else."""
    while True:
        await asyncio.sleep(0.1)
        async with app.state.pool.acquire() as connection:
            await connection.fetchval("select 1")
            if not IS_CURED:
                await call_bank()


async def decoy_has_given_back() -> None:
    while True:
        connection = await app.state.pool.acquire()
        await app.state.pool.release(connection)
        await call_bank()


async def start() -> None:
    app.state.rates = open_rates()
    if "PGPORT" in os.environ:
        import asyncpg

        app.state.pool = await asyncpg.create_pool(
            host="127.0.0.1", user="postgres", min_size=1, max_size=1
        )
        background.extend(map(asyncio.create_task, (refresh_ledger(), decoy_has_given_back())))


app.router.on_startup.append(start)


async def database() -> AsyncIterator[Any]:
    async with app.state.pool.acquire() as connection:
        yield connection


@app.get("/")
async def show_price() -> str:
    await convert(app.state.rates)
    return "served"


@app.get("/account")
async def load_account(connection: Any = Depends(database)) -> str:
    await connection.fetchval("select 1")
    return "served"
