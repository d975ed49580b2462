"""A shop in FastAPI. RATES_PORT is the port of a service on loopback that it calls."""
import asyncio
import http.client
import os

import anyio.to_thread
from fastapi import BackgroundTasks, FastAPI

app = FastAPI()


@app.on_event("startup")
async def size_pool() -> None:
    anyio.to_thread.current_default_thread_limiter().total_tokens = int(os.environ["THREADS"])


def fetch_rates(milliseconds: int) -> None:
    service = http.client.HTTPConnection("127.0.0.1", int(os.environ["RATES_PORT"]))
    service.request("GET", f"/wait/{milliseconds}")
    service.getresponse().read()


async def send_receipt() -> None:
    await asyncio.sleep(0.15)


@app.get("/")
async def home() -> str:
    return "served"


@app.get("/item/{number}")
def item(number: int) -> list[str]:
    return [str(number), "served"]


@app.get("/order")
async def order(tasks: BackgroundTasks) -> str:
    tasks.add_task(send_receipt)
    return "served"


@app.get("/quote")
async def quote() -> str:
    fetch_rates(250)
    return "served"


@app.get("/convert")
def convert() -> str:
    fetch_rates(50)
    return "served"
