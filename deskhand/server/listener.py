"""The listening socket of `deskhand serve`."""

import socket
import time
from typing import Any
from weakref import WeakSet

from deskhand.server.places import open_files


class Listener(socket.socket):
    """Leaves callers in the kernel's queue while connections hold half of the files that the process may open.

    asyncio would accept until none is left, and the turns under way could then open neither a lock nor a socket.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._most = open_files() // 2
        self._accepted: WeakSet[socket.socket] = WeakSet()

    def accept(self) -> tuple[socket.socket, Any]:
        if len(self._accepted) >= self._most:
            self._accepted = WeakSet(each for each in self._accepted if each.fileno() >= 0)
        if len(self._accepted) >= self._most:
            time.sleep(0.001)  # the loop will ask again at once, and must not spin
            raise BlockingIOError
        connection, address = super().accept()
        self._accepted.add(connection)
        return connection, address
