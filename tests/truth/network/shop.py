"""A web server with a thread for each connection, whose faults in the network are options."""

import argparse
import http.server
import itertools
import socket
import threading
import time

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("address")
parser.add_argument("--nagle", action="store_true", help="leave it on, for answers")
parser.add_argument("--send-buffer", type=int, default=0, help="in bytes")
parser.add_argument("--size", type=int, default=0, help="of an answer, in bytes")
parser.add_argument("--think", type=float, default=0, help="for so many seconds")
parser.add_argument("--peer", help="another of these, which each request calls")
parser.add_argument("--call-in-two", action="store_true", help="writes, under Nagle's algorithm")
parser.add_argument("--reconnect", action="store_true", help="to the peer, for each call")
parser.add_argument("--bad-replica", help="an address that every tenth request tries first")
options = parser.parse_args()
requests = itertools.count(1)
kept = threading.local()


def split(address: str) -> tuple[str, int]:
    host, port = address.split(":")
    return host, int(port)


def try_replica() -> None:
    try:
        socket.create_connection(split(options.bad_replica), timeout=0.3).close()
    except ConnectionRefusedError:
        time.sleep(0.2)
    except TimeoutError:
        pass


def check_stock() -> None:
    if options.reconnect or not hasattr(kept, "peer"):
        kept.peer = socket.create_connection(split(options.peer))
    if options.call_in_two:
        kept.peer.sendall(b"GET / HTTP/1.1\r\n")
        kept.peer.sendall(b"\r\n")
    else:
        kept.peer.sendall(b"GET / HTTP/1.1\r\n\r\n")
    answer = b""
    while not answer.endswith(b"served"):
        answer += kept.peer.recv(65536)
    if options.reconnect:
        kept.peer.close()


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = not options.nagle
    wbufsize = 0 if options.nagle else -1

    def setup(self) -> None:
        if options.send_buffer:
            self.request.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, options.send_buffer)
        super().setup()

    def do_GET(self) -> None:
        if options.bad_replica and next(requests) % 10 == 0:
            try_replica()
        if options.peer:
            check_stock()
        if options.think:
            time.sleep(options.think)
        body = b"." * options.size + b"served"
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


http.server.ThreadingHTTPServer.request_queue_size = 128
http.server.ThreadingHTTPServer(split(options.address), Handler).serve_forever()
