"""Finds the addresses of a host, and tells which of them are on the public internet."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address

type Address = IPv4Address | IPv6Address
type Resolver = Callable[[str], Awaitable[Sequence[str]]]
type Policy = Callable[[Address], bool]

_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
# Public by its number, but on Azure it is the machine's own host.
_AZURE_HOST = IPv4Address("168.63.129.16")


def is_public(address: Address) -> bool:
    if isinstance(address, IPv4Address):
        return address.is_global and not address.is_multicast and address != _AZURE_HOST
    if address.ipv4_mapped or address in _NAT64:
        return is_public(IPv4Address(address.packed[-4:]))
    return address.is_global and address in _GLOBAL_UNICAST and not address.scope_id


async def system_resolver(host: str) -> Sequence[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(entry[4][0]) for entry in found]


def literal(host: str) -> Address | None:
    """The address that the host spells, also as `2130706433`, `0x7f.1` or `0177.0.0.1.`."""
    with suppress(ValueError):
        return ip_address(host)
    with suppress(OSError, ValueError):
        return IPv4Address(socket.inet_aton(host.rstrip(".")))
    return None
