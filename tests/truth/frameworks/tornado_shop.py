"""A shop in Tornado, on the port that is its argument. It logs each request to stderr."""
import asyncio
import logging
import subprocess
import sys

from tornado.locks import Condition
from tornado.web import Application, RequestHandler

news = Condition()


class Home(RequestHandler):
    def get(self) -> None:
        self.write("served")


class Updates(RequestHandler):
    async def get(self) -> None:
        await news.wait()
        self.write("served")


class Publish(RequestHandler):
    def get(self) -> None:
        news.notify_all()
        self.write("served")


class Archive(RequestHandler):
    def get(self) -> None:
        subprocess.run(["gzip", "-kf", "orders.csv"], check=True)
        self.write("served")


async def main() -> None:
    logging.basicConfig(level=logging.INFO)
    shop = Application([("/", Home), ("/updates", Updates), ("/publish", Publish), ("/archive", Archive)])
    shop.listen(int(sys.argv[1]), "127.0.0.1")
    await asyncio.Event().wait()


asyncio.run(main())
