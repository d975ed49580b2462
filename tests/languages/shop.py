"""Usage: shop.py PORT. A threaded HTTP server. /reload holds a lock, and /report the GIL."""

import http.server
import sys
import threading
import time

PRICES_LOCK = threading.Lock()


def reload_prices() -> None:
    with PRICES_LOCK:
        time.sleep(0.2)


def render_report() -> None:
    end = time.thread_time() + 0.2
    while time.thread_time() < end:
        sum(range(2000))


class Shop(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_GET(self) -> None:
        if self.path == "/reload":
            reload_prices()
        elif self.path == "/report":
            render_report()
        with PRICES_LOCK:
            self.send_response(200)
        self.send_header("Content-Length", "6")
        self.end_headers()
        self.wfile.write(b"served")

    def log_message(self, *_: object, **__: object) -> None:
        pass


http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Shop).serve_forever()
