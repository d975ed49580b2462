"""Usage: aiohttp_shop.py PORT [PEER_PORT]. With a peer, each request calls it through a connector."""

import sys
from collections.abc import AsyncIterator

import aiohttp
from aiohttp import web
from rates import IS_CURED, convert, open_rates


async def show_price(request: web.Request) -> web.Response:
    await convert(request.app["rates"])
    return web.Response(text="served")


async def fetch_stock(request: web.Request) -> web.Response:
    async with request.app["session"].get(f"http://127.0.0.1:{sys.argv[2]}/") as answer:
        await answer.read()
    return web.Response(text="served")


async def lifetime(app: web.Application) -> AsyncIterator[None]:
    app["rates"] = open_rates()
    connector = aiohttp.TCPConnector(limit=100 if IS_CURED else 2)
    async with aiohttp.ClientSession(connector=connector) as app["session"]:
        yield


shop = web.Application()
shop.cleanup_ctx.append(lifetime)
shop.add_routes([web.get("/", fetch_stock if sys.argv[2:] else show_price)])
web.run_app(shop, host="127.0.0.1", port=int(sys.argv[1]), access_log=None)
