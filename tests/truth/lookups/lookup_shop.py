"""Usage: lookup_shop.py HOST PORT

Serves port 8080. /lookup resolves a name. /quote asks HOST:PORT over UDP from a socket that is never
connected, and /count only sends it a metric."""

import http.server
import socket
import sys
import time

PEER = (sys.argv[1], int(sys.argv[2]))
FAMILY = socket.AF_INET6 if ":" in PEER[0] else socket.AF_INET
METRICS = socket.socket(FAMILY, socket.SOCK_DGRAM)


def find_stock() -> None:
    socket.getaddrinfo("stock.test", 80)


def ask_for_quote() -> None:
    with socket.socket(FAMILY, socket.SOCK_DGRAM) as channel:
        channel.sendto(bytes(17), PEER)
        channel.recv(512)


def count_and_pack() -> None:
    METRICS.sendto(b"metric:1", PEER)
    time.sleep(0.02)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        {"/lookup": find_stock, "/quote": ask_for_quote, "/count": count_and_pack}[self.path]()
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nserved")


http.server.ThreadingHTTPServer(("127.0.0.1", 8080), Handler).serve_forever()
