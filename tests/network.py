"""A proxy and a TLS front on loopback, for testing HTTPS_PROXY, NO_PROXY and SSL_CERT_FILE.

async with Network(monkeypatch, tmp_path) as network:
    url = await network.front(fake.url)  # https://localhost:PORT, leading to the fake
    network.trust()                      # sets SSL_CERT_FILE
    network.use_proxy()                  # sets HTTPS_PROXY, and NO_PROXY if given
    ...
    assert network.tunnels == [url.removeprefix("https://")]
"""

import asyncio
import os
import ssl
from contextlib import suppress

import trustme
from yarl import URL


class Network:
    def __init__(self, monkeypatch, folder):
        self.tunnels = []
        """The `host:port` of each CONNECT that the proxy was sent."""
        self._monkeypatch = monkeypatch
        self._authority = trustme.CA()
        self._bundle = folder / "authority.pem"
        self._authority.cert_pem.write_to_path(self._bundle)
        self._servers = []
        self._fronts = set()

    async def __aenter__(self):
        for name in list(os.environ):
            if name.upper().endswith(("_PROXY", "_CA_BUNDLE")):
                self._monkeypatch.delenv(name)
        self.proxy_url = f"http://127.0.0.1:{await self._listen(self._tunnel)}"
        return self

    async def __aexit__(self, *_):
        for server in self._servers:
            server.close()
            server.abort_clients()

    async def front(self, url, host="localhost"):
        """Serve a plain loopback server over TLS, with a certificate for `host` alone."""
        behind = URL(url)
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self._authority.issue_cert(host).configure_cert(context)
        port = await self._listen(lambda *client: _splice(*client, behind.port), context)
        self._fronts.add(port)
        return f"https://{host}:{port}{url.removeprefix(str(behind.origin()))}"

    def trust(self):
        self._monkeypatch.setenv("SSL_CERT_FILE", str(self._bundle))

    def use_proxy(self, no_proxy=""):
        self._monkeypatch.setenv("HTTPS_PROXY", self.proxy_url)
        self._monkeypatch.setenv("NO_PROXY", no_proxy)

    async def _listen(self, handler, context=None):
        server = await asyncio.start_server(handler, "127.0.0.1", 0, ssl=context)
        self._servers.append(server)
        return server.sockets[0].getsockname()[1]

    async def _tunnel(self, reader, writer):
        """Whatever host is asked for, it connects only to this network's own fronts."""
        verb, target, _ = (await reader.readuntil(b"\r\n\r\n")).decode().split(" ", 2)
        self.tunnels.append(target)
        if verb == "CONNECT" and (port := int(target.rpartition(":")[2])) in self._fronts:
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await _splice(reader, writer, port)
        else:
            writer.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
            writer.close()


async def _splice(reader, writer, port):
    far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
    await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))


async def _copy(reader, writer):
    try:
        with suppress(OSError):
            while chunk := await reader.read(1 << 16):
                writer.write(chunk)
                await writer.drain()
    finally:
        writer.close()
