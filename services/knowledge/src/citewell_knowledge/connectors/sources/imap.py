"""The messages of an IMAP account. Mailboxes are opened read-only, so no message is marked as seen."""

import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.parser import BytesHeaderParser
from email.policy import default as default_policy
from typing import Any, Literal
from urllib.parse import quote

from imapclient import IMAPClient, exceptions
from pydantic import Field

from citewell_contracts.knowledge.connectors import SourceCredentialsRejected, SourceError, SourceUnavailable
from citewell_knowledge.connectors.base import (
    TIMEOUT_SECONDS,
    ConfigText,
    ConnectorEnvironment,
    ConnectorType,
    Cursor,
    HostName,
    ListEntry,
    PasswordCredentials,
    Port,
    SourceConfig,
    SourceItem,
    sanitize_name,
)
from citewell_knowledge.connectors.guard import AccessGuard

_MESSAGES_PER_FETCH = 500
_SKIPPED_MAILBOX_FLAGS = {rb"\noselect", rb"\nonexistent", rb"\trash", rb"\junk", rb"\drafts", rb"\all"}


class ImapConfig(SourceConfig):
    host: HostName
    port: Port | None = None
    security: Literal["TLS", "STARTTLS", "NONE"] = "TLS"
    mailboxes: list[ConfigText] = Field(default_factory=list, max_length=100)

    @property
    def effective_port(self) -> int:
        return self.port or (993 if self.security == "TLS" else 143)

    def check_target(self, guard: AccessGuard) -> None:
        guard.resolve_host(self.host, self.effective_port)


class _HostNameContext:
    """Verifies the certificate of `host`, although the client connects to an address that the guard has checked."""

    def __init__(self, host: str) -> None:
        self._host = host

    def wrap_socket(self, connection: socket.socket, server_hostname: str) -> ssl.SSLSocket:
        return ssl.create_default_context().wrap_socket(connection, server_hostname=self._host)


class ImapConnector:
    """A cursor is a mailbox with its path. An item's id is "<UIDVALIDITY>:<UID>:<mailbox>"."""

    def __init__(
        self, config: ImapConfig, credentials: PasswordCredentials, environment: ConnectorEnvironment
    ) -> None:
        self._config, self._credentials, self._environment = config, credentials, environment
        self._client: IMAPClient | None = None
        # The selected mailbox and its UIDVALIDITY.
        self._selection: tuple[str, int] | None = None
        environment.exit_stack.callback(self._disconnect)

    def list_entries(self, cursor: list[str] | None, cached_listing: Any) -> Iterator[ListEntry]:
        with self._use_client() as client:
            yield from self._list_messages(client, *cursor) if cursor else self._list_mailboxes(client)

    def fetch_content(self, item: SourceItem) -> Iterator[bytes]:
        uid_validity, uid, mailbox = item.id.split(":", 2)
        with self._use_client() as client:
            is_same_mailbox = self._select_mailbox(client, mailbox) == int(uid_validity)
            message = client.fetch([int(uid)], ["BODY.PEEK[]"]).get(int(uid)) if is_same_mailbox else None
        if not message:
            raise SourceError("The message was moved or deleted after it was listed.")
        yield message[b"BODY[]"]

    def _list_mailboxes(self, client: IMAPClient) -> Iterator[Cursor]:
        missing_names = set(self._config.mailboxes)
        for flags, delimiter, name in client.list_folders():
            is_skipped = _SKIPPED_MAILBOX_FLAGS.intersection(flag.lower() for flag in flags)
            if name in self._config.mailboxes or not (self._config.mailboxes or is_skipped):
                missing_names.discard(name)
                path = "/".join(map(sanitize_name, name.split(delimiter.decode()) if delimiter else [name]))
                yield Cursor([name, path], path)
        if missing_names:
            raise SourceError(f"These `mailboxes` do not exist: {', '.join(sorted(missing_names))}.")

    def _list_messages(self, client: IMAPClient, mailbox: str, path: str) -> Iterator[SourceItem]:
        self._selection = None
        uid_validity = self._select_mailbox(client, mailbox)
        config, uids = self._config, client.search("UNDELETED")
        mailbox_url = (
            f"imap://{config.host}:{config.effective_port}/{quote(mailbox)};UIDVALIDITY={uid_validity}"
        )
        fields = ["INTERNALDATE", "RFC822.SIZE", "BODY.PEEK[HEADER.FIELDS (SUBJECT)]"]
        for start in range(0, len(uids), _MESSAGES_PER_FETCH):
            for uid, message in client.fetch(uids[start : start + _MESSAGES_PER_FETCH], fields).items():
                header = next(value for key, value in message.items() if key.startswith(b"BODY["))
                subject = (
                    BytesHeaderParser(policy=default_policy).parsebytes(header or b"").get("subject", "")
                )
                received_at, size = message[b"INTERNALDATE"], message[b"RFC822.SIZE"]
                name = f"{path}/{sanitize_name(f'{received_at:%Y-%m-%d} {subject}')}.eml"
                # A message is immutable, so its id determines its content.
                yield SourceItem(
                    f"{uid_validity}:{uid}:{mailbox}",
                    name,
                    f"{uid_validity}:{uid}",
                    f"{mailbox_url}/;UID={uid}",
                    received_at,
                    size,
                )

    def _select_mailbox(self, client: IMAPClient, mailbox: str) -> int:
        """Select `mailbox` unless it is selected, and return its UIDVALIDITY."""
        if not self._selection or self._selection[0] != mailbox:
            self._selection = None
            self._selection = mailbox, client.select_folder(mailbox, readonly=True)[b"UIDVALIDITY"]
        return self._selection[1]

    def _connect(self) -> IMAPClient:
        config = self._config
        address = self._environment.guard.resolve_host(config.host, config.effective_port)[0]
        context: Any = _HostNameContext(config.host)
        self._client = client = IMAPClient(
            address,
            config.effective_port,
            ssl=config.security == "TLS",
            ssl_context=context,
            timeout=TIMEOUT_SECONDS,
        )
        client.normalise_times = False
        if config.security == "STARTTLS":
            client.starttls(context)
        client.login(self._credentials.username, self._credentials.password)
        return client

    def _disconnect(self) -> None:
        client, self._client, self._selection = self._client, None, None
        if client:
            with suppress(OSError):
                client.shutdown()

    @contextmanager
    def _use_client(self) -> Iterator[IMAPClient]:
        """Yield the connection. After a failure, the next call connects again."""
        try:
            yield self._client or self._connect()
        except (exceptions.IMAPClientError, OSError) as error:
            self._disconnect()
            if isinstance(error, exceptions.LoginError):
                raise SourceCredentialsRejected(
                    "The server refused the sign-in. Check `credentials`."
                ) from None
            error_type = (
                SourceUnavailable
                if isinstance(error, exceptions.IMAPClientAbortError | OSError)
                else SourceError
            )
            raise error_type(f"The request to {self._config.host} failed ({type(error).__name__}).") from None


CONNECTOR_TYPE = ConnectorType(ImapConfig, PasswordCredentials, ImapConnector)
