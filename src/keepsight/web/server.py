"""Serves one session on loopback."""

import logging
import secrets
import socket

from waitress.server import create_server

from keepsight.web.app import LARGEST_REQUEST, create_app
from keepsight.web.session import Session

HOST = "127.0.0.1"
THREADS = 6  # as many connections as a browser opens


class Server:
    """Listens at once, and answers from `run` on. `link` is the address to open.

    Args:
        session: What is served.
        port: On 127.0.0.1; 0 takes any that is free.

    Raises:
        ValueError: The port cannot be had.
    """

    def __init__(self, session: Session, port: int = 0) -> None:
        try:
            listener = socket.create_server((HOST, port))
        except (OSError, OverflowError) as error:
            raise ValueError(f"cannot listen on port {port} ({error}); choose another with --port") from None
        self._origin = f"http://{HOST}:{listener.getsockname()[1]}"
        self._tickets: set[str] = set()
        token = secrets.token_hex(16)
        self.link = f"{self._origin}/{token}/"
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a short queue is no news
        self._server = create_server(
            create_app(session, token, self._tickets),
            sockets=[listener],
            threads=THREADS,
            max_request_body_size=LARGEST_REQUEST,
            outbuf_overflow=2**24,  # a picture goes out from memory, not through a temporary file
        )

    def link_for_one_use(self) -> str:
        """For a browser's command line, which the machine's other users can read for as long as it runs."""
        ticket = secrets.token_hex(16)
        self._tickets.add(ticket)
        return f"{self._origin}/{ticket}/"

    def run(self) -> None:
        """Answer requests until Ctrl-C."""
        self._server.run()
