"""A real Dovecot server on loopback, with one account."""

import grp
import os
import pwd
import shutil
import tempfile
from datetime import UTC, datetime
from email.message import EmailMessage
from pathlib import Path

from imapclient import IMAPClient

from citewell_cli.launcher.ports import LOOPBACK
from citewell_cli.launcher.supervisor import ChildProcess, Supervisor
from tests.knowledge.connectors.sources.files import PASSWORD, PASSWORD_CREDENTIALS, Source
from tests.knowledge.connectors.sources.servers import FaultProxy, find_free_port, is_listening

_CONFIG = """
protocols = imap
listen = {host}
base_dir = {root}/run
state_dir = {root}/state
log_path = /dev/stderr
ssl = no
auth_failure_delay = 0
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
mail_location = maildir:{root}/mail
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={root}/mail
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
}}
"""


class ImapSource(Source):
    """A document is a message. The directory in its title is its mailbox, and the rest is its subject."""

    type_name = "imap"
    credentials = PASSWORD_CREDENTIALS

    def __init__(self, factory):
        exit_stack, port = factory.exit_stack, find_free_port()
        # Dovecot does not serve mail as root, and another user cannot enter pytest's directory.
        account = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")
        root = Path(exit_stack.enter_context(tempfile.TemporaryDirectory(prefix="dovecot-")))
        os.chown(root, account.pw_uid, account.pw_gid)
        names = {"user": account.pw_name, "group": grp.getgrgid(account.pw_gid).gr_name}
        (root / "dovecot.conf").write_text(
            _CONFIG.format(host=LOOPBACK, port=port, root=root, password=PASSWORD, **names)
        )
        supervisor = Supervisor(root)
        exit_stack.callback(supervisor.close)
        command = [
            shutil.which("dovecot", path=f"{os.environ['PATH']}:/usr/sbin"),
            "-F",
            "-c",
            root / "dovecot.conf",
        ]
        supervisor.add_children(ChildProcess("dovecot", command, root, {}, lambda: is_listening(port)))
        self.client = exit_stack.enter_context(IMAPClient(LOOPBACK, port, ssl=False))
        self.client.login("reader", PASSWORD)
        self.proxy = FaultProxy(exit_stack, port)
        self.config = {"host": LOOPBACK, "port": self.proxy.port, "security": "NONE"}

    def _select_mailbox(self, title):
        mailbox = title.rpartition("/")[0].replace("/", ".") or "INBOX"
        if not self.client.folder_exists(mailbox):
            self.client.create_folder(mailbox)
        self.client.select_folder(mailbox)
        return mailbox

    def _find_messages(self, title):
        self._select_mailbox(title)
        return self.client.search(["SUBJECT", title.rpartition("/")[2]], "UTF-8")

    def write_document(self, title, text):
        self.delete_document(title)
        message = EmailMessage()
        message["Subject"], message["From"] = title.rpartition("/")[2], "sender@example.com"
        message.set_content(text)
        self.client.append(
            self._select_mailbox(title), message.as_bytes(), msg_time=datetime(2025, 3, 4, 12, tzinfo=UTC)
        )

    def rename_document(self, title, new_title):
        mailbox = self._select_mailbox(new_title)
        self.client.move(self._find_messages(title), mailbox)

    def delete_document(self, title):
        if uids := self._find_messages(title):
            self.client.delete_messages(uids)
            self.client.expunge()
