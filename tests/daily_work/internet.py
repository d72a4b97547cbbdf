"""The hosts that the suite's machine can reach: the registries and the forge."""

import ssl
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import forge
import registries
from machine import DISK, PUBLIC_ADDRESS, run
from testkit.server import Response, Server

HOSTS = [*registries.HOSTS, forge.HOST]


@dataclass
class Internet:
    forge: forge.Forge
    authority: Path

    def introduce(self, world):
        """Sets a user's tools up as for a company's mirrors. None of it is a setting of gremio."""
        world.write(
            {
                "~/.npmrc": (
                    f"registry=https://{registries.NPM}/\ncafile={self.authority}\n"
                    "fetch-retries=0\nupdate-notifier=false\n"
                ),
                "~/.cargo/config.toml": (
                    '[source.crates-io]\nreplace-with = "mirror"\n'
                    f'[registries.mirror]\nindex = "sparse+https://{registries.CRATES}/"\n'
                ),
            }
        )
        for name in ["UV_DEFAULT_INDEX", "PIP_INDEX_URL"]:
            world.variables[name] = f"https://{registries.PYPI}/simple"
        # Pip then reads none of the real machine's settings.
        world.variables["PIP_CONFIG_FILE"] = "/dev/null"
        for name in ["SSL_CERT_FILE", "PIP_CERT", "CARGO_HTTP_CAINFO", "GIT_SSL_CAINFO"]:
            world.variables[name] = str(self.authority)


@contextmanager
def serving():
    git_host = forge.Forge()
    pages = registries.pages()

    def answer(request):
        host = request.headers["Host"]
        if host == forge.HOST:
            return git_host.answer(request)
        return pages.get(host + request.path, Response(404))

    authority, tls = certify(DISK / "certificates")
    with (
        Server(answer, (PUBLIC_ADDRESS, 80)),
        Server(answer, (PUBLIC_ADDRESS, 443), tls),
        git_host.serving_ssh(),
    ):
        yield Internet(git_host, authority)


def certify(folder):
    """Returns the certificate of a new authority, and a server's context that it vouches for."""
    folder.mkdir()

    def issue(name, *options):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        files = ["-keyout", f"{name}.key", "-out", f"{name}.crt"]
        run("openssl", "req", "-x509", "-subj", f"/CN={name}", *key, *files, *options, cwd=folder)

    issue("authority", "-addext", "keyUsage=keyCertSign")
    names = ",".join(f"DNS:{host}" for host in HOSTS)
    extensions = ["-addext", "basicConstraints=CA:FALSE", "-addext", f"subjectAltName={names}"]
    issue("server", "-CA", "authority.crt", "-CAkey", "authority.key", *extensions)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "server.crt", folder / "server.key")
    return folder / "authority.crt", tls
