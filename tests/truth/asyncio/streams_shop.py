"""Usage: streams_shop.py PORT. An HTTP server on asyncio's streams, with a task for each connection."""

import asyncio
import contextlib
import functools
import sys

from rates import Rates, convert, open_rates


async def serve_client(
    rates: Rates, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
        while await reader.readuntil(b"\r\n\r\n"):
            await convert(rates)
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nserved")
    writer.close()


async def main() -> None:
    callback = functools.partial(serve_client, open_rates())
    server = await asyncio.start_server(callback, "127.0.0.1", int(sys.argv[1]))
    await server.serve_forever()


asyncio.run(main())
