"""A loopback TCP proxy that makes the network misbehave."""

import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field

from tests.support.servers import HOST

COMMIT = b"COMMIT\x00"


@dataclass
class Trap:
    """Acts once, on a request that contains `marker`, after letting `skip` of them through."""

    moment: str
    cuts: bool
    marker: bytes
    skip: int
    sprung: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)

    def release(self):
        self.released.set()


class Proxy:
    """Forwards `self.port` to `target_port`.

    `delay` is added to every request, in seconds. While `silent`, connections are accepted and requests vanish.
    """

    def __init__(self, target_port, *, delay=0.0):
        self.target_port = int(target_port)
        self.delay = delay
        self.silent = False
        self._listener = socket.create_server((HOST, 0))
        self.port = self._listener.getsockname()[1]
        self._lock = threading.Lock()
        self._traps = []
        self._links = set()

    def __enter__(self):
        _in_background(self._accept)
        return self

    def __exit__(self, *exc_info):
        _hang_up(self._listener)
        self._listener.close()
        self.cut_all()
        for trap in self._traps:
            trap.release()

    def cut(self, moment, marker=COMMIT, *, skip=0):
        """Drop the client's connection at a request.

        "before": the server never gets it. "during": the server gets it only on `release()`.
        "after": the server has answered, and the answer is lost.
        """
        return self._set(Trap(moment, True, marker, skip), ("before", "during", "after"))

    def hold(self, moment, marker=COMMIT, *, skip=0):
        """Keep the client waiting until `release()`, "before" the server gets a request or "after" it answers."""
        return self._set(Trap(moment, False, marker, skip), ("before", "after"))

    def cut_all(self):
        for link in self._links.copy():
            link.hang_up()

    def _set(self, trap, moments):
        if trap.moment not in moments:
            raise ValueError(f"the moment is one of {moments}, not {trap.moment!r}")
        self._traps.append(trap)
        return trap

    def _trap_for(self, request):
        with self._lock:
            for trap in self._traps:
                if trap.marker in request:
                    trap.skip -= 1
                    if trap.skip == -1:
                        return trap
        return None

    def _accept(self):
        with suppress(OSError):
            while True:
                _in_background(self._serve, self._listener.accept()[0])

    def _serve(self, client):
        with suppress(OSError), client, socket.create_connection((HOST, self.target_port)) as server:
            link = _Link(client, server)
            self._links.add(link)
            answers = _in_background(link.forward_answers)
            try:
                while request := client.recv(1 << 16):
                    if self.delay:
                        time.sleep(self.delay)
                    if not self.silent:
                        link.forward_request(request, self._trap_for(request))
            finally:
                link.hang_up()
                answers.join()
                self._links.discard(link)


class _Link:
    def __init__(self, client, server):
        self.client, self.server = client, server
        self._answer_trap = None
        self._answered = threading.Event()
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def hang_up(self):
        _hang_up(self.client)
        _hang_up(self.server)

    def forward_request(self, request, trap):
        if trap is None:
            self.server.sendall(request)
        elif trap.moment == "after":
            self._answer_trap = trap
            self.server.sendall(request)
        elif trap.moment == "during":
            _hang_up(self.client)
            trap.sprung.set()
            trap.released.wait()
            self.server.sendall(request)
            self._answered.wait()
        else:
            self._spring(trap)
            self.server.sendall(request)

    def forward_answers(self):
        with suppress(OSError):
            while answer := self.server.recv(1 << 16):
                trap, self._answer_trap = self._answer_trap, None
                if trap:
                    self._spring(trap)
                self.client.sendall(answer)
        self._answered.set()
        self.hang_up()

    def _spring(self, trap):
        if trap.cuts:
            self.hang_up()
            trap.release()
        trap.sprung.set()
        trap.released.wait()


def _hang_up(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)


def _in_background(function, *args):
    thread = threading.Thread(target=function, args=args, daemon=True)
    thread.start()
    return thread
