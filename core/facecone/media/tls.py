"""Configures FFmpeg's verification of a camera's TLS certificate."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import certifi


@dataclass(frozen=True)
class TlsConfig:
    verify: bool = True
    certificate: str | None = None
    """PEM certificates to trust instead of the system's: the camera's own, or its CA's."""
    hostname: str | None = None
    """The name that the camera's certificate must have. By default, the URL's host."""

    @contextmanager
    def open_ffmpeg_options(self) -> Iterator[dict[str, str]]:
        """Yield FFmpeg's options. They may name a file that exists only within the context."""
        # The CA path that is compiled into PyAV's GnuTLS exists only on Red Hat systems.
        ca_file = ssl.get_default_verify_paths().cafile or certifi.where()
        options = {"tls_verify": str(int(self.verify)), "ca_file": ca_file}
        if self.hostname:
            options["verifyhost"] = self.hostname
        if not self.certificate:
            yield options
            return
        with TemporaryDirectory(prefix="facecone-") as directory:
            path = Path(directory, "camera.pem")
            path.write_text(self.certificate, "ascii")
            yield options | {"ca_file": str(path)}


DEFAULT_TLS_CONFIG = TlsConfig()


def validate_certificate(pem: str) -> str:
    """Return `pem`, or raise `ValueError` unless it has certificates and no private key."""
    if "PRIVATE KEY" in pem:
        raise ValueError("it contains a private key: send only the certificate")
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
    except ssl.SSLError, TypeError:
        raise ValueError("it must be a certificate in PEM format") from None
    return pem
