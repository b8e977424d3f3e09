"""The outbound guard: where a URL chosen by a team or a model may lead."""

import asyncio
import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from django.conf import settings

from retinue.core.errors import Refusal

Address = IPv4Address | IPv6Address

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Not public, although some Python releases call them global. The last is Azure's host agent.
_SPECIAL = [
    ip_network(network) for network in ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "3fff::/20", "168.63.129.16/32")
]


class PrivateAddress(Refusal):
    def __init__(self, host: str) -> None:
        super().__init__(
            "private_address",
            f"{host} leads to a private address. An operator can allow its range in RETINUE_ALLOWED_NETWORKS.",
        )


async def checked_addresses(host: str) -> list[str]:
    """Resolve `host` once. Connect only to what this returns: a second look-up may answer differently.

    Raises PrivateAddress if any of its addresses is not allowed, and OSError if it has none.
    """
    try:
        addresses = [ip_address(host)]
    except ValueError:
        addresses = await _resolve(host)
    if not all(is_allowed(address) for address in addresses):
        raise PrivateAddress(host)
    return [str(address) for address in addresses]


def is_allowed(address: Address) -> bool:
    address = _destination(address)
    return _is_public(address) or any(address in network for network in settings.RETINUE_ALLOWED_NETWORKS)


async def _resolve(host: str) -> list[Address]:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except UnicodeError:
        raise socket.gaierror(socket.EAI_NONAME, "Not a host name") from None
    return list(dict.fromkeys(ip_address(entry[4][0]) for entry in found))


def _destination(address: Address) -> Address:
    """An IPv6 address that wraps an IPv4 one leads to that one."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _is_public(address: Address) -> bool:
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in network for network in _SPECIAL)
