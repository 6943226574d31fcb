"""A throwaway certificate authority."""

import secrets
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


class Authority:
    """Writes its certificate to `path`."""

    def __init__(self, path):
        self.path = path
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = x509.Name.from_rfc4514_string(f"CN=authority {secrets.token_hex(4)}")
        path.write_bytes(self._certify(self._name, self._key, x509.BasicConstraints(True, None)))

    def _certify(self, subject, key, extension):
        now, day = datetime.now(UTC), timedelta(days=1)
        builder = x509.CertificateBuilder(
            self._name, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        certificate = builder.add_extension(extension, True).sign(self._key, hashes.SHA256())
        return certificate.public_bytes(Encoding.PEM)

    def server_context(self, address="127.0.0.1"):
        """What a loopback server takes as `tls`, with a certificate for that address."""
        key = ec.generate_private_key(ec.SECP256R1())
        names = x509.SubjectAlternativeName([x509.IPAddress(ip_address(address))])
        file = self.path.with_suffix(".server")
        file.write_bytes(
            self._certify(x509.Name.from_rfc4514_string("CN=server"), key, names)
            + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(file)
        return context
