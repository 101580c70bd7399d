"""A real Samba server on loopback, with Windows ACLs. Its users exist only through nss_wrapper."""

import os
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import smbclient
from smbprotocol.exceptions import AccessDenied, SMBOSError
from smbprotocol.open import SMB2SetInfoRequest
from smbprotocol.security_descriptor import SIDPacket

from citewell_cli.launcher.ports import LOOPBACK
from citewell_cli.launcher.supervisor import ChildProcess, Supervisor
from tests.knowledge.connectors.sources.files import PASSWORD, PASSWORD_CREDENTIALS, DirectorySource
from tests.knowledge.connectors.sources.servers import FaultProxy, find_free_port, is_listening
from tests.support.api import generate_name

MEMBERS_BY_GROUP = {"sales": ["user1", "user2"], "legal": ["user2", "user3"], "interns": ["user1", "user4"]}
USER_NAMES = ["user1", "user2", "user3", "user4"]
_DOMAIN_SID = "S-1-5-21-11-22-33"
_IDS = {
    name: 5000 + index for index, name in enumerate(["reader", *USER_NAMES, *MEMBERS_BY_GROUP, "accounts"])
}
SIDS = {name: f"{_DOMAIN_SID}-{number}" for name, number in _IDS.items()} | {
    "everyone": "S-1-1-0",
    "owner rights": "S-1-3-4",
}
READ_MASK, FULL_MASK, _WRITE_DAC = 0x120089, 0x1F01FF, 0x40000
OBJECT_INHERIT, CONTAINER_INHERIT, INHERIT_ONLY = 1, 2, 8
# Both shares export the same directory. Tests restrict the permissions of the second.
SHARES = ("documents", "restricted")
_CONFIG = """
[global]
server role = standalone server
netbios name = TEST
interfaces = {host}
bind interfaces only = yes
smb ports = {port}
disable netbios = yes
load printers = no
disable spoolss = yes
private dir = {root}
lock directory = {root}/lock
state directory = {root}/lock
cache directory = {root}/lock
pid directory = {root}
ncalrpc dir = {root}/rpc
log file = {root}/logs/%m.log
rpc start on demand helpers = no
path = {root}/share
read only = no
vfs objects = acl_tdb
acl_tdb:ignore system acls = yes
acl_tdb:default acl style = everyone
[documents]
available = yes
[restricted]
available = yes
"""


class Samba:
    def __init__(self, exit_stack):
        # Not under pytest's directory, whose path is too long for Samba's Unix sockets.
        root = Path(exit_stack.enter_context(tempfile.TemporaryDirectory(prefix="samba-")))
        self.port, self.directory, self._config_path = find_free_port(), root / "share", root / "smb.conf"
        self.directory.mkdir()
        self._config_path.write_text(_CONFIG.format(host=LOOPBACK, port=self.port, root=root))
        accounts = {"root": 0, "nobody": 65534} | {name: _IDS[name] for name in ("reader", *USER_NAMES)}
        (root / "passwd").write_text(
            "".join(
                f"{name}:x:{uid}:{uid and _IDS['accounts']}::/:/bin/false\n" for name, uid in accounts.items()
            )
        )
        groups = {"accounts": [], **MEMBERS_BY_GROUP}
        (root / "group").write_text(
            "root:x:0:\n"
            + "".join(f"{name}:x:{_IDS[name]}:{','.join(members)}\n" for name, members in groups.items())
        )
        self._environment = {
            "PATH": f"{os.environ['PATH']}:/usr/sbin:/usr/libexec/samba",
            "LD_PRELOAD": "libuid_wrapper.so libnss_wrapper.so",
            "UID_WRAPPER": "1",
            "UID_WRAPPER_ROOT": "1",
            "NSS_WRAPPER_PASSWD": str(root / "passwd"),
            "NSS_WRAPPER_GROUP": str(root / "group"),
        }
        self.run_tool("net", "setlocalsid", _DOMAIN_SID)
        for name in ("reader", *USER_NAMES):
            self.run_tool("pdbedit", "-a", "-t", "-u", name, "-U", SIDS[name], content=f"{PASSWORD}\n" * 2)
        for name in MEMBERS_BY_GROUP:
            self.run_tool("net", "groupmap", "add", f"sid={SIDS[name]}", f"unixgroup={name}", "type=domain")
        supervisor = Supervisor(root)
        exit_stack.callback(supervisor.close)
        options = ["--foreground", "--no-process-group", f"--configfile={self._config_path}"]
        probes = {"smbd": lambda: is_listening(self.port), "samba-dcerpcd": (root / "rpc/np/srvsvc").exists}
        for name, extra_options in (("smbd", []), ("samba-dcerpcd", ["--libexec-rpcds"])):
            command = [shutil.which(name, path=self._environment["PATH"]), *options, *extra_options]
            supervisor.add_children(ChildProcess(name, command, root, self._environment, probes[name]))

    def run_tool(self, program, *arguments, content=None):
        command = [program, f"--configfile={self._config_path}", *arguments]
        result = subprocess.run(command, env=self._environment, input=content, text=True, capture_output=True)
        assert result.returncode == 0, result.stdout + result.stderr

    def set_share_permissions(self, *entries):
        sddl = "".join(
            f"({'A' if entry.is_allowed else 'D'};;{entry.mask:#x};;;{SIDS[entry.name]})"
            for entry in (READER_ENTRY, *entries)
        )
        self.run_tool("sharesec", "restricted", f"--setsddl=D:{sddl}")


class Entry(NamedTuple):
    name: str
    is_allowed: bool = True
    mask: int = READ_MASK
    flags: int = 0

    def encode_entry(self):
        sid = SIDPacket()
        sid.from_string(SIDS[self.name])
        return struct.pack("<BBHI", not self.is_allowed, self.flags, 8 + len(sid), self.mask) + sid.pack()


# Gives the connector's account full access.
READER_ENTRY = Entry("reader", mask=FULL_MASK, flags=OBJECT_INHERIT | CONTAINER_INHERIT)


class SmbSource(DirectorySource):
    type_name = "smb"
    credentials = PASSWORD_CREDENTIALS

    def __init__(self, factory):
        self.server = factory.get_fixture("samba")
        self.directory = self.server.directory / generate_name()
        self.directory.mkdir()
        self.proxy = FaultProxy(factory.exit_stack, self.server.port)
        self.config = {
            "host": LOOPBACK,
            "port": self.proxy.port,
            "share": "documents",
            "path": self.directory.name,
        }
        self._connection_caches = {}
        factory.exit_stack.callback(self._close_connections)

    def _close_connections(self):
        for cache in self._connection_caches.values():
            smbclient.reset_connection_cache(connection_cache=cache)

    def _open_file(self, username, path, mode="rb", **options):
        unc_path = f"//{LOOPBACK}/{self.config['share']}/{self.directory.name}/{path}"
        cache = self._connection_caches.setdefault(username, {})
        session = {
            "username": username,
            "password": PASSWORD,
            "port": self.server.port,
            "auth_protocol": "ntlm",
        }
        return smbclient.open_file(
            unc_path, mode, buffering=0, share_access="rwd", connection_cache=cache, **session, **options
        )

    def set_permissions(self, path, *entries, reader_entry=READER_ENTRY):
        """Replace the DACL of `path`, which may be a directory."""
        body = b"".join(entry.encode_entry() for entry in (reader_entry, *entries))
        dacl = struct.pack("<HHHH", 2, 8 + len(body), 1 + len(entries), 0) + body
        file_type = "dir" if (self.directory / path).is_dir() else "file"
        with self._open_file("reader", path, desired_access=_WRITE_DAC, file_type=file_type) as file:
            request, tree = SMB2SetInfoRequest(), file.fd.tree_connect
            request["info_type"], request["additional_information"], request["file_id"] = (
                3,
                4,
                file.fd.file_id,
            )
            # A self-relative descriptor that has only a protected DACL.
            request["buffer"] = struct.pack("<BBH4I", 1, 0, 0x9004, 0, 0, 0, 20) + dacl
            file.fd.connection.receive(
                file.fd.connection.send(request, tree.session.session_id, tree.tree_connect_id)
            )

    def create_file(self, path, text):
        """Create `path` through Samba, so that it inherits its directory's entries."""
        with self._open_file("reader", path, "wb") as file:
            file.write(text.encode())

    def can_open(self, username, path):
        """Return whether Samba lets `username` read `path`."""
        try:
            with self._open_file(username, path) as file:
                return bool(file.read(10))
        except AccessDenied:
            return False
        except SMBOSError as error:
            assert error.ntstatus == 0xC000_0022
            return False
