"""Serves one small page on the port that is given, with a thread for each connection."""
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Page(BaseHTTPRequestHandler):
    protocol_version = 'HTTP/1.1'
    wbufsize = -1  # so that an answer is one send

    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header('Content-Length', '3')
        self.end_headers()
        self.wfile.write(b'ok\n')

    def log_message(self, format: str, *args: object) -> None:
        pass


ThreadingHTTPServer(('127.0.0.1', int(sys.argv[1])), Page).serve_forever()
