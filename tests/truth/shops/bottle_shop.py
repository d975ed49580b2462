"""Usage: bottle_shop.py PORT [REDIS_PORT]. A Bottle application on waitress."""

import difflib
import json
import socket
import sqlite3
import sys
import threading
import time
from contextlib import closing

import bottle
import waitress

NAMES = [f"garden chair model {number * 7919}" for number in range(4000)]
NEWS = threading.Condition()


def show_item() -> str:
    with closing(sqlite3.connect("items.db")) as database:
        rows = database.execute("SELECT name FROM items WHERE rowid < 20").fetchall()
    return json.dumps(rows) + "served"


def suggest_spelling() -> str:
    return json.dumps(difflib.get_close_matches("garden chiar model 7919", NAMES)) + "served"


def fetch_price(cache: socket.socket, item: int) -> bytes:
    cache.sendall(b"GET price:%d\r\n" % item)
    return cache.recv(100)


def list_prices() -> str:
    with socket.create_connection(("127.0.0.1", int(sys.argv[2]))) as cache:
        for item in range(1500):
            fetch_price(cache, item)
    return "served"


def await_news() -> str:
    with NEWS:
        NEWS.wait(2)
    return "served"


def publish_news() -> str:
    with NEWS:
        NEWS.notify_all()
    return "served"


def write_metrics() -> None:
    while True:
        time.sleep(0.25)
        with open("metrics.json", "w", encoding="ascii") as file:
            json.dump({"threads": threading.active_count()}, file)


def main() -> None:
    with sqlite3.connect("items.db") as database:
        database.execute("CREATE TABLE items (name)")
        database.executemany("INSERT INTO items VALUES (?)", [(name,) for name in NAMES])
    threading.Thread(target=write_metrics, daemon=True).start()
    shop = bottle.Bottle()
    shop.route("/", callback=show_item)
    shop.route("/suggest", callback=suggest_spelling)
    shop.route("/prices", callback=list_prices)
    shop.route("/news", callback=await_news)
    shop.route("/publish", callback=publish_news)
    waitress.serve(shop, host="127.0.0.1", port=int(sys.argv[1]), threads=4)


main()
