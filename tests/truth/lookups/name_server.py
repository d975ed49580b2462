"""Usage: name_server.py HOST PORT EVERY SECONDS

A mock name server, for which every name is 127.0.0.1 and may not be cached. Every EVERY-th answer
takes SECONDS. A datagram that begins with "metric" gets none."""

import itertools
import socket
import struct
import sys
import threading

HEADER_BYTES = 12
TYPE_A = b"\0\1"


def answer_to(query: bytes) -> bytes:
    question = query[HEADER_BYTES : query.index(0, HEADER_BYTES) + 5]
    wants_ipv4 = question[-4:-2] == TYPE_A
    header = query[:2] + struct.pack("!5H", 0x8180, 1, wants_ipv4, 0, 0)
    record = struct.pack("!3HIH4B", 0xC000 | HEADER_BYTES, 1, 1, 0, 4, 127, 0, 0, 1)
    return header + question + (record if wants_ipv4 else b"")


def serve(host: str, port: int, every: int, seconds: float) -> None:
    server = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM)
    server.bind((host, port))
    for number in itertools.count(1):
        query, asker = server.recvfrom(512)
        if query.startswith(b"metric"):
            continue
        if seconds and number % every == 0:
            threading.Timer(seconds, server.sendto, (answer_to(query), asker)).start()
        else:
            server.sendto(answer_to(query), asker)


serve(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4]))
