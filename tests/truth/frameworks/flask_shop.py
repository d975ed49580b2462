"""A shop in Flask. REDIS_PORT is the port of a redis on loopback."""
import fcntl
import hashlib
import os
import socket
import sqlite3
import time

from flask import Flask

application = Flask(__name__)


@application.get("/")
def home() -> str:
    return "served"


@application.get("/stock")
def stock() -> str:
    return f"{sqlite3.connect('shop.db').execute('SELECT count(*) FROM stock').fetchone()} served"


@application.get("/basket")
def basket() -> str:
    with socket.create_connection(("127.0.0.1", int(os.environ["REDIS_PORT"]))) as redis:
        for number in range(3000):
            redis.sendall(b"GET price:%d\r\n" % number)
            redis.recv(100)
    return "served"


@application.get("/invoice/<int:milliseconds>")
def invoice(milliseconds: int) -> str:
    with open("invoices.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if milliseconds:
            time.sleep(milliseconds / 1000)
    return "served"


def derive_key() -> bytes:
    return hashlib.pbkdf2_hmac("sha256", b"secret", b"salt", 600_000)


@application.get("/login")
def login() -> str:
    derive_key()
    return "served"
