"""Usage: hoarding_shop.py PORT. Each request leaves objects behind, so that full collections of a
large heap come often. Each connection has a thread."""

import collections
import gc
import http.server
import sys

gc.disable()
catalogue = [[n, [n]] for n in range(200_000)]
gc.enable()
recent: collections.deque[list[list[int]]] = collections.deque(maxlen=40)


def remember() -> None:
    recent.append([[n] for n in range(1500)])


class Shop(http.server.BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        remember()
        self.close_connection = False
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nserved")


http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Shop).serve_forever()
