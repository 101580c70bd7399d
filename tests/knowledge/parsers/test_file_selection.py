"""Tests of credential detection and archive expansion."""

import json
import zipfile

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from citewell_contracts.file_import import archives
from citewell_contracts.file_import.selection import find_skip_reason
from citewell_knowledge.parsers.detection import check_file
from citewell_knowledge.parsers.errors import ParseError
from tests.support.documents import build_archive


def generate_private_key(key_format=serialization.PrivateFormat.PKCS8):
    key = ec.generate_private_key(ec.SECP256R1())
    return key.private_bytes(serialization.Encoding.PEM, key_format, serialization.NoEncryption()).decode()


@pytest.fixture
def get_skip_code(tmp_path):
    def find_code(name, content):
        (tmp_path / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        reason = find_skip_reason(name, tmp_path / "file")
        return reason and reason.code

    return find_code


@pytest.fixture
def expand_content(tmp_path):
    def expand_bytes(content):
        (tmp_path / "archive").write_bytes(content)
        return archives.expand_archive(tmp_path / "archive", "HR/a.zip", tmp_path)

    return expand_bytes


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("ops/id_ed25519", "x"),
        ("tls/server.pem", "x"),
        ("prod.env", "x"),
        ("aws/credentials", "x"),
        ("config/secrets.yml", "x"),
        ("deploy", generate_private_key(serialization.PrivateFormat.OpenSSH)),
        ("notes.txt", generate_private_key().encode("utf-16")),
        ("large.log", "x" * (2**20 - 40) + generate_private_key()),
        ("account.json", '{"private_key": "' + generate_private_key().replace("\n", "\\n") + '"}'),
        ("app.yaml", "database:\n  password: k7#Qm2x9\n"),
        ("app.toml", 'url = "postgres://app:k7Qm2x9@db/app"'),
        ("settings.py", "API_KEY = 'k7Qm2x9w'"),
        ("settings.xml", "<password>k7Qm2x9w</password>"),
        ("deploy.sh", "export DB_PASSWORD=k7Qm2x9w"),
        ("client.js", "connect('ghp_" + "a1" * 18 + "')"),
        ("pod.yaml", "env:\n  - name: DB_PASSWORD\n    value: k7Qm2x9w\n"),
        ("Db.cs", 'Open("Server=db;User Id=app;Password=k7Qm2x9w;");'),
        ("compose.yml", "environment:\n  DB_PASS: kqmxwvzt\n"),
        ("Dockerfile", "FROM debian\nENV DB_PASSWORD k7Qm2x9w\n"),
        ("wp-config.php", "<?php define('DB_PASSWORD','kqmxwvzt');"),
        ("appsettings.json", '{"Default": "Server=db;Database=app;Password=k7Qm2x9w"}'),
        ("config.prod.json", '{"smtp": {"password": "k7Qm2x9w"}}'),
        ("cluster.yaml", "apiVersion: v1\nkind: Secret\n"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_credential_files_are_skipped(get_skip_code, name, content):
    assert get_skip_code(name, content) == "CREDENTIAL_FILE"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "secrets.md",
            "A key starts with -----BEGIN PRIVATE KEY----- and is secret. The Wi-Fi password: welcome1",
        ),
        ("credentials.py", "password = request.password\nheaders = {'token': 'access_token'}"),
        ("app.yaml", "password: ${DB_PASSWORD}\ntoken: <your token>\nsecret: changeme\nmax_token: 4096\n"),
        ("openapi.yaml", "password:\n  type: string\nlabel:\n  password: Password\n"),
        (
            "pod.yaml",
            "env:\n  - name: DB_PASSWORD\n    valueFrom:\n      secretKeyRef: {}\nproxy_pass: backend\n",
        ),
        ("Db.cs", 'Open("Server=db;Password=" + password); var fields = ["password", "username"];'),
        ("de.json", '{"password": "Kennwort"}'),
        ("POLICY", "Password: minimum 12 characters.\nEnv password rotation is monthly."),
        ("README", "Connect to postgres://user:password@host/db"),
    ],
)
def test_files_that_only_mention_credentials_are_imported(get_skip_code, name, content):
    assert get_skip_code(name, content) is None


def test_upload_of_json_is_refused_only_for_a_service_account_key(write_file):
    with pytest.raises(ParseError, match="CREDENTIAL_FILE"):
        check_file("project-1f.json", write_file(json.dumps({"private_key": generate_private_key()})))
    content = json.dumps(
        {"password": "k7Qm2x9w", "answer": f"A key looks like this: {generate_private_key()}"}
    )
    assert check_file("settings.json", write_file(content)) == "application/json"


def test_expand_archive_skips_and_reports_unsafe_entries(expand_content):
    link = zipfile.ZipInfo("link.md")
    link.external_attr = 0o120777 << 16
    entries = {
        "docs/a.md": "A.",
        "__MACOSX/._a.md": "x",
        "../up.md": "x",
        link: "a.md",
        "id_rsa": "x",
        "a.exe": "x",
    }
    archive = expand_content(build_archive(entries | {"b.zip": build_archive({"b.md": "B."}), "c.zip": "x"}))
    assert {name: path.read_text() for name, path in archive.files.items()} == {
        "HR/a.zip/docs/a.md": "A.",
        "HR/a.zip/b.zip/b.md": "B.",
    }
    assert [reason.code for reason in archive.skipped_files.values()] == [
        "INVALID_NAME",
        "UNSUPPORTED_TYPE",
        "CREDENTIAL_FILE",
        "UNSUPPORTED_TYPE",
        "FILE_DAMAGED",
    ]


@pytest.mark.parametrize(
    ("name", "encoding"), [("员工手册/年假制度", "gbk"), ("就業規則のまとめ", "cp932"), ("Größe", "utf-8")]
)
def test_expand_archive_decodes_undeclared_name_encoding(expand_content, name, encoding):
    raw_name = name.encode(encoding)
    content = build_archive({"#" * len(raw_name) + ".md": "A."}).replace(b"#" * len(raw_name), raw_name)
    assert list(expand_content(content).files) == [f"HR/a.zip/{name}.md"]


def test_expand_archive_limits_depth(expand_content):
    content = build_archive({"a.md": "A."})
    for _ in range(archives.MAX_ARCHIVE_DEPTH):
        content = build_archive({"inner.zip": content})
    assert [reason.code for reason in expand_content(content).skipped_files.values()] == ["NESTED_TOO_DEEPLY"]


@pytest.mark.parametrize(("limit_name", "maximum"), [("MAX_ARCHIVE_FILES", 3), ("MAX_EXPANDED_MEGABYTES", 1)])
def test_expand_archive_limits_include_nested_archives(expand_content, monkeypatch, limit_name, maximum):
    monkeypatch.setattr(archives, limit_name, maximum)
    inner = build_archive({"a.md": "a" * 600_000})
    with pytest.raises(archives.ArchiveError, match="UNPACKED_TOO_LARGE"):
        expand_content(build_archive({"a.zip": inner, "b.zip": inner}))
