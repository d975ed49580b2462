"""Usage: twisted_shop.py PORT [SERVICE_PORT]. A Twisted site whose pool has two threads."""

import http.client
import sys
import time
from typing import Any

from twisted.internet import reactor, task, threads
from twisted.web import resource, server

loop: Any = reactor
listeners: list[Any] = []
pollers: list[Any] = []


def check_licence() -> None:
    service = http.client.HTTPConnection("127.0.0.1", int(sys.argv[2]))
    service.request("GET", "/wait/180")
    service.getresponse().read()
    service.close()


def print_label() -> None:
    time.sleep(0.04)


def finish(request: Any) -> None:
    request.setHeader("Content-Length", "6")
    request.write(b"served")
    request.finish()


def publish() -> None:
    for listener in listeners:
        listener.write(b"data: news\n\n")


def answer_polls() -> None:
    while pollers:
        finish(pollers.pop())


class Shop(resource.Resource):
    isLeaf = True

    def render_GET(self, request: Any) -> Any:
        if request.path == b"/events":
            listeners.append(request)
            request.notifyFinish().addBoth(lambda _: listeners.remove(request))
            request.write(b"data: hello\n\n")
        elif request.path == b"/poll":
            pollers.append(request)
        elif request.path == b"/label":
            printed = threads.deferToThread(print_label)
            printed.addCallback(lambda _: finish(request))
        else:
            if request.path == b"/licence":
                check_licence()
            return b"served"
        return server.NOT_DONE_YET


loop.suggestThreadPoolSize(2)
site = server.Site(Shop())
loop.listenTCP(int(sys.argv[1]), site, interface="127.0.0.1")
task.LoopingCall(publish).start(0.2)
task.LoopingCall(answer_polls).start(0.7)
loop.run()
