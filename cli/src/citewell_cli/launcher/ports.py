"""Allocates and reserves TCP ports without conflicts between concurrent launchers."""

import random
import socket

LOOPBACK = "127.0.0.1"
# Below the ephemeral range, where an outgoing connection could take a port while its server restarts.
_INTERNAL_PORTS = range(20000, 32000)
# An internal port is locked by binding the UDP port at this offset, since `reserve_port` binds the same number.
_LOCK_PORT_OFFSET = len(_INTERNAL_PORTS)
# These stay open until the process exits.
_lock_sockets: list[socket.socket] = []


def check_port_free(port: int, host: str = LOOPBACK) -> None:
    """Raise OSError if a server cannot listen on `host` and `port`."""
    socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()


def reserve_port(port: int, host: str) -> socket.socket:
    """Reserve `port` against other launchers until the returned socket is closed. Raise OSError if in use.

    Seconds pass between choosing a port and listening on it. Binding the UDP port of the same number
    marks it as reserved for that time, and does not prevent the server from binding the TCP port.
    """
    check_port_free(port, host)
    reservation = socket.socket(type=socket.SOCK_DGRAM)
    try:
        reservation.bind((LOOPBACK, port))
    except OSError:
        reservation.close()
        raise
    return reservation


def allocate_port() -> int:
    """Return a free port that no launcher will allocate again until this process exits."""
    lock_socket = socket.socket(type=socket.SOCK_DGRAM)
    for port in random.SystemRandom().sample(_INTERNAL_PORTS, 500):
        try:
            check_port_free(port)
            lock_socket.bind((LOOPBACK, port + _LOCK_PORT_OFFSET))
        except OSError:
            continue
        _lock_sockets.append(lock_socket)
        return port
    raise OSError(f"No free port on {LOOPBACK} between {_INTERNAL_PORTS[0]} and {_INTERNAL_PORTS[-1]}")
