"""Celery verifies the server's certificate for a `rediss://` URL."""

import datetime
import socket
import subprocess

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from kombu import pools
from kombu.exceptions import OperationalError

from citewell_cli.launcher import programs
from citewell_cli.launcher.ports import LOOPBACK, allocate_port
from citewell_common.rpc.notifier import WAKE_TASK, create_celery_app
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


def write_self_signed_certificate(path, host_name):
    """Write a certificate for `host_name`, followed by its private key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, lifetime = x509.Name.from_rfc4514_string(f"CN={host_name}"), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - lifetime, now + lifetime)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(host_name)]), critical=False)
    pem = serialization.Encoding.PEM
    key_pem = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + key_pem)


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex((LOOPBACK, port)) == 0


@pytest.fixture(scope="module")
def tls_valkey(tmp_path_factory):
    """The port and the certificate path of a Valkey server with a self-signed certificate for localhost."""
    certificate_path, port = tmp_path_factory.mktemp("tls") / "server.pem", allocate_port()
    write_self_signed_certificate(certificate_path, "localhost")
    command = [programs.install_servers() / "valkey-server", "--bind", LOOPBACK, "--port", "0", "--save", ""]
    command += ["--tls-port", str(port), "--tls-auth-clients", "no"]
    command += ["--tls-cert-file", certificate_path, "--tls-key-file", certificate_path]
    with subprocess.Popen(command, cwd=certificate_path.parent) as server:
        try:
            wait_until(lambda: is_listening(port), timeout=30)
            yield port, certificate_path
        finally:
            server.terminate()


def send_notification(url):
    # The process-wide pools would reuse a connection with the same address but other TLS options.
    pools.reset()
    with create_celery_app("test", url) as app:
        return app.send_task(WAKE_TASK, ["queue"], queue="queue")


def test_celery_rejects_untrusted_certificate(tls_valkey):
    port, _ = tls_valkey
    with pytest.raises(OperationalError, match="CERTIFICATE_VERIFY_FAILED"):
        send_notification(f"rediss://localhost:{port}/0")


def test_celery_accepts_trusted_certificate_only_for_its_host_name(tls_valkey):
    port, certificate_path = tls_valkey
    assert send_notification(f"rediss://localhost:{port}/0?ssl_ca_certs={certificate_path}").id
    with pytest.raises(OperationalError, match="mismatch"):
        send_notification(f"rediss://{LOOPBACK}:{port}/0?ssl_ca_certs={certificate_path}")
