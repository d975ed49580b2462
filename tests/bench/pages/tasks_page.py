"""Usage: tasks_page.py PORT IDLE_TASKS. Serves a small page on asyncio's streams, under a semaphore."""

import asyncio
import contextlib
import sys

ANSWER = b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nok\n"
slots = asyncio.Semaphore(8)


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
        while await reader.readuntil(b"\r\n\r\n"):
            async with slots:
                await asyncio.sleep(0)
            writer.write(ANSWER)
    writer.close()


async def main() -> None:
    idle = [asyncio.create_task(asyncio.sleep(3600)) for _ in range(int(sys.argv[2]))]
    server = await asyncio.start_server(serve, "127.0.0.1", int(sys.argv[1]))
    await asyncio.gather(server.serve_forever(), *idle)


asyncio.run(main())
