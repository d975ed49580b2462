"""Usage: cherrypy_shop.py PORT plain|tls|indexing"""
import sys
import time

import cherrypy
from cherrypy.process.plugins import Monitor


class Shop:
    def index(self, page: str = "") -> str:
        return "served"

    def cart(self) -> str:
        cherrypy.session["seen"] = True
        return "served"

    def checkout(self) -> str:
        cherrypy.session["paid"] = True
        time.sleep(0.25)
        return "served"


def rebuild_index() -> None:
    total = 0
    for number in range(6_000_000):
        total += number * number % 7


for page in Shop.index, Shop.cart, Shop.checkout:
    cherrypy.expose(page)
cherrypy.config.update(
    {"environment": "production", "server.socket_host": "127.0.0.1", "server.socket_port": int(sys.argv[1])}
)
if sys.argv[2] == "tls":
    cherrypy.config.update({"server.ssl_certificate": "cert.pem", "server.ssl_private_key": "key.pem"})
if sys.argv[2] == "indexing":
    Monitor(cherrypy.engine, rebuild_index, 0.5).subscribe()
cherrypy.quickstart(Shop(), "/", {path: {"tools.sessions.on": True} for path in ("/cart", "/checkout")})
