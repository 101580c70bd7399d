"""A directory of an SMB 2 or 3 share, with its access control lists."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC
from functools import cache
from typing import Any
from urllib.parse import quote

from pydantic import Field
from smbprotocol import exceptions
from smbprotocol.connection import Connection
from smbprotocol.file_info import FileAttributes, FileInformationClass, InfoType
from smbprotocol.open import (
    CreateDisposition,
    FilePipePrinterAccessMask,
    ImpersonationLevel,
    InfoAdditionalInformation,
    Open,
    ShareAccess,
    SMB2QueryInfoRequest,
    SMB2QueryInfoResponse,
)
from smbprotocol.session import Session
from smbprotocol.tree import TreeConnect

from citewell_contracts.knowledge.connectors import SourceCredentialsRejected, SourceError, SourceUnavailable
from citewell_contracts.knowledge.file_labels import Folder
from citewell_knowledge.connectors.base import (
    TIMEOUT_SECONDS,
    AccessControlEntry,
    AccessPolicy,
    ConnectorEnvironment,
    ConnectorType,
    Cursor,
    HostName,
    ListEntry,
    PasswordCredentials,
    Port,
    SkippedItem,
    SourceConfig,
    SourceItem,
)
from citewell_knowledge.connectors.guard import AccessGuard
from citewell_knowledge.connectors.sources import smb_security

_DEFAULT_PORT = 445
# A larger request would need more than the one credit that each response grants.
_REQUEST_BYTES = 65_536
_SHARE_ALL = ShareAccess.FILE_SHARE_READ | ShareAccess.FILE_SHARE_WRITE | ShareAccess.FILE_SHARE_DELETE
_READ_DATA = FilePipePrinterAccessMask.FILE_READ_DATA
# Set in the reparse tag of a symbolic link or a junction, and not in that of a deduplicated file.
_NAME_SURROGATE_BIT = 0x2000_0000
# STATUS_USER_SESSION_DELETED and STATUS_NETWORK_SESSION_EXPIRED.
_SESSION_ENDED_STATUSES = (0xC000_0203, 0xC000_035C)


class SmbConfig(SourceConfig):
    host: HostName
    port: Port = _DEFAULT_PORT
    share: str = Field(pattern=r"^[^\\/]+$", max_length=80)
    path: Folder = ""
    share_permissions: bool = True

    def check_target(self, guard: AccessGuard) -> None:
        guard.resolve_host(self.host, self.port)


class _TimedConnection(Connection):  # type: ignore[misc]
    def receive(
        self, request: Any, wait: bool = True, timeout: Any = None, resolve_symlinks: bool = True
    ) -> Any:
        """Never wait without a timeout, and never follow a symbolic link."""
        return super().receive(request, wait, timeout or TIMEOUT_SECONDS, resolve_symlinks=False)


class SmbConnector:
    """A cursor is the relative path of a directory. An item's id is its path, as saving a file often replaces it."""

    def __init__(
        self, config: SmbConfig, credentials: PasswordCredentials, environment: ConnectorEnvironment
    ) -> None:
        self._config, self._credentials, self._environment = config, credentials, environment
        self._trees: dict[str, TreeConnect] = {}
        self._session: Session | None = None
        self._get_share_entries = cache(self._read_share_entries)
        environment.exit_stack.callback(self._disconnect)

    def list_entries(self, cursor: str | None, cached_listing: Any) -> Iterator[ListEntry]:
        prefix = f"{cursor}/" if cursor else ""
        with (
            self._open_path(self._config.share, self._config.path + prefix, _READ_DATA) as directory,
            suppress(exceptions.NoMoreFiles),
        ):
            while True:
                entries = directory.query_directory(
                    "*", FileInformationClass.FILE_FULL_DIRECTORY_INFORMATION, max_output=_REQUEST_BYTES
                )
                for entry in entries:
                    name = entry["file_name"].get_value().decode("utf-16-le", "surrogatepass")
                    if name not in (".", ".."):
                        yield self._to_entry(prefix + name, entry)

    def fetch_content(self, item: SourceItem) -> Iterator[bytes]:
        with self._open_path(self._config.share, self._config.path + item.id, _READ_DATA) as file:
            offset = 0
            while offset < file.end_of_file:
                chunk = file.read(offset, _REQUEST_BYTES)
                if not chunk:
                    raise SourceError("The file was truncated while it was read.")
                offset += len(chunk)
                yield chunk

    def read_permissions(self, item: SourceItem) -> AccessPolicy:
        """Return the share's list and the file's list, which already contains its inherited entries."""
        share_lists = [self._get_share_entries()] if self._config.share_permissions else []
        with self._open_path(
            self._config.share, self._config.path + item.id, FilePipePrinterAccessMask.READ_CONTROL
        ) as file:
            request = SMB2QueryInfoRequest()
            request["info_type"] = InfoType.SMB2_0_INFO_SECURITY
            request["output_buffer_length"] = _REQUEST_BYTES
            request["additional_information"] = (
                InfoAdditionalInformation.OWNER_SECURTIY_INFORMATION
                | InfoAdditionalInformation.DACL_SECURITY_INFORMATION
            )
            request["file_id"] = file.file_id
            tree = file.tree_connect
            header = file.connection.receive(
                file.connection.send(request, tree.session.session_id, tree.tree_connect_id)
            )
            response = SMB2QueryInfoResponse()
            response.unpack(header["data"].get_value())
        return [*share_lists, smb_security.parse_read_entries(response["buffer"].get_value())]

    def clear_permission_cache(self) -> None:
        self._get_share_entries.cache_clear()

    def _read_share_entries(self) -> list[AccessControlEntry]:
        try:
            with self._open_path(
                "IPC$", "srvsvc", _READ_DATA | FilePipePrinterAccessMask.FILE_WRITE_DATA
            ) as pipe:
                for request in (
                    smb_security.encode_bind_request(),
                    smb_security.encode_share_request(self._config.share),
                ):
                    pipe.write(request)
                    response = pipe.read(0, smb_security.MAX_PDU_BYTES)
            return smb_security.parse_share_response(response)
        except SourceError as error:
            raise type(error)(
                f"The share's own permissions are unreadable. {error.detail} Use an account that may read them, "
                "or set `sharePermissions` to false if the share lets everyone read."
            ) from None

    def _to_entry(self, path: str, entry: Any) -> ListEntry:
        attributes = entry["file_attributes"]
        # For a reparse point, the field `ea_size` holds its tag.
        if (
            attributes.has_flag(FileAttributes.FILE_ATTRIBUTE_REPARSE_POINT)
            and entry["ea_size"].get_value() & _NAME_SURROGATE_BIT
        ):
            return SkippedItem(path)
        if attributes.has_flag(FileAttributes.FILE_ATTRIBUTE_DIRECTORY):
            return Cursor(path, path)
        size, written_at, changed_at = (
            entry[name].get_value() for name in ("end_of_file", "last_write_time", "change_time")
        )
        config = self._config
        host = f"[{config.host}]" if ":" in config.host else config.host
        authority = host if config.port == _DEFAULT_PORT else f"{host}:{config.port}"
        url = f"smb://{authority}/{quote(f'{config.share}/{config.path}{path}', errors='replace')}"
        return SourceItem(
            path, path, f"{size}:{written_at}:{changed_at}", url, written_at.replace(tzinfo=UTC), size
        )

    def _connect_tree(self, share: str) -> TreeConnect:
        config = self._config
        if self._session is None:
            address = self._environment.guard.resolve_host(config.host, config.port)[0]
            connection = _TimedConnection(uuid.uuid4(), address, config.port)
            # NTLM only, because Kerberos could use the worker's own tickets.
            self._session = Session(
                connection,
                self._credentials.username,
                self._credentials.password,
                require_encryption=False,
                auth_protocol="ntlm",
            )
            try:
                connection.connect(timeout=TIMEOUT_SECONDS)
            except ValueError as error:
                raise ConnectionError from error
            try:
                self._session.connect()
            except (exceptions.SMBResponseException, exceptions.SMBAuthenticationError):
                raise SourceCredentialsRejected(
                    "The server refused the sign-in. Check `credentials`."
                ) from None
        if share not in self._trees:
            tree = TreeConnect(self._session, rf"\\{config.host}\{share}")
            # A DFS referral could lead to another host, which must not receive the credentials.
            tree.connect(use_dfs=False)
            self._trees[share] = tree
        return self._trees[share]

    def _disconnect(self) -> None:
        session, self._session, self._trees = self._session, None, {}
        if session and session.connection.transport:
            session.connection.disconnect(close=False)

    @contextmanager
    def _open_path(self, share: str, path: str, access_mask: int) -> Iterator[Open]:
        """Open a file, a directory or a pipe. After a connection failure, the next call connects again."""
        try:
            handle = Open(self._connect_tree(share), path.strip("/").replace("/", "\\"))
            handle.create(
                ImpersonationLevel.Impersonation, access_mask, 0, _SHARE_ALL, CreateDisposition.FILE_OPEN, 0
            )
            try:
                yield handle
            finally:
                if self._session:
                    handle.close()
        except exceptions.SMBResponseException as error:
            if error.status in _SESSION_ENDED_STATUSES:
                self._disconnect()
            raise SourceError(
                f"The server answered with {type(error).__name__} (0x{error.status:08X})."
            ) from None
        except (exceptions.SMBException, OSError) as error:
            self._disconnect()
            raise SourceUnavailable(
                f"The connection to {self._config.host} failed ({type(error).__name__})."
            ) from None


CONNECTOR_TYPE = ConnectorType(SmbConfig, PasswordCredentials, SmbConnector)
