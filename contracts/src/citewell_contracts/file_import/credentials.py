"""Detects private keys and credential files, by name and by content."""

import re
from collections.abc import Iterator
from pathlib import Path

from citewell_contracts.file_import.formats import (
    HEAD_BYTES,
    get_extension,
    get_format_name,
    is_code_or_configuration,
    is_text_content,
)

_CHUNK_BYTES = 1 << 20
# Longer than any match, so that a secret at the end of a chunk is found in the next one.
_OVERLAP_BYTES = 4096
_CREDENTIAL_NAME_PATTERN = re.compile(
    r"id_(?:rsa|dsa|ecdsa|ed25519)(?:_\w+)?|ssh_host_\w+_key|[._]?(?:netrc|pgpass|npmrc|pypirc|htpasswd|git-credentials)"
    r"|pgpass\.conf|\.env(?:\..*)?|g?shadow|kubeconfig(?:\.ya?ml)?|.*_(?:accesskeys|credentials)\.csv"
    r"|.*\.(?:env|pem|key|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx|ovpn|tfstate|tfvars)"
    r"|(?:.*[._-])?(?:credentials|secrets?)\.(?:json|ya?ml|toml|xml|ini|cfg|conf|properties)"
    r"|credentials|secrets?|passwords?|(?:.*[._-])?(?:token|api[_-]?key)|client_secret.*\.json",
    re.IGNORECASE,
)
# The key's body is required, because manuals quote the header alone.
_PRIVATE_KEY_PATTERN = re.compile(
    rb"PRIVATE KEY(?: BLOCK)?----(?:(?!----)[\s\S]){0,300}?[A-Za-z0-9+/]{60}"
    rb"|PuTTY-User-Key-File-\d:|AGE-SECRET-KEY-1\w{58}"
)
_TOKEN_PATTERN = re.compile(
    rb"\b(?:(?:AKIA|ASIA)(?!\w*EXAMPLE)[A-Z2-7]{16}|gh[opsu]_\w{36}|github_pat_\w{40}|glpat-[\w-]{20}|xox[abps]-\d[\w-]{20}"
    rb"|sk_live_\w{20}|sk-(?=[\w-]{0,60}\d)[\w-]{32}|AIza[\w-]{35})|client-key-data: *\S{60}"
    rb"|(?m:^kind: *Secret\s*$)"
)
_SERVICE_ACCOUNT_KEY_PATTERN = re.compile(
    rb'(?i)"private_?key"\s*:\s*"-----BEGIN [A-Z ]*PRIVATE KEY-----\\[rn]'
)
# Other JSON files hold data or translations, in which "password" is an ordinary key.
_JSON_CONFIGURATION_NAME_PATTERN = re.compile(
    r"(?i)(?:.*settings|(?:.*[._-])?(?:config(?:uration)?|conf|env|database|connections?|parameters))(?:[._-].*)?\.json"
)
_SECRET_NAME_REGEX = (
    rb"(?:password|passwd|passphrase|pwd|secret|(?:api|secret|access|private)[_-]?key|token"
    rb"|(?:db|database|sql|postgres|pg|mongo|redis|mq|smtp|mail|ftp|ldap|admin|root|user|auth)[_.-]?(?:pass|pw))"
)
# Parsers have tokens too, but theirs are words without digits.
_SECRET_KEY_REGEX = _SECRET_NAME_REGEX + rb"(?:(?<!token)|(?=[^\n]{0,200}\d))"
_QUOTED_VALUE_REGEX = rb"""\\?["']([!#-&(-\[\]-~]{6,200})\\?["']"""
_UNQUOTED_VALUE_REGEX = rb"([!#-&(-:=?-~]{6,200}+)"
# In prose, as in "Password: minimum 12 characters", more words follow.
_LINE_END_REGEX = rb"(?=[ \t]*(?:[\r\n#;]|\Z))"
# Each alternative captures the value. They are matched against text in lower case.
_CODE_SECRET_REGEXES = (
    _SECRET_KEY_REGEX + rb"""\\?["']?[ \t]*(?:[:=]|:=|=>|[ ]value=)[ \t]*""" + _QUOTED_VALUE_REGEX,
    # A function's arguments. Without a digit, the second one is probably another name in a list.
    _SECRET_KEY_REGEX + rb"""["'],[ \t]*(?=["'][^"'\n]{0,200}\d)""" + _QUOTED_VALUE_REGEX,
    rb"""define\(\s*["']\w{0,60}""" + _SECRET_KEY_REGEX + rb"""["']\s*,\s*""" + _QUOTED_VALUE_REGEX,
    rb"://[^\s:/@]{1,100}:([^\s/@]{4,200})@",
    # A connection string of ADO.NET, ODBC or JDBC.
    rb"""(?:server|source|host|uid|user(?: id|name)?|database|accountname|endpoint)=[^\n"']{0,300}?[;&]"""
    rb"""(?:amp;)? ?(?:password|pwd|accountkey|sharedaccesskey)=([^\s;&"'\\<]{4,200})""",
    # An entry of a container's environment.
    rb"""name["']?: *["']?[\w.-]{0,60}"""
    + _SECRET_KEY_REGEX
    + rb"""["']?,?\s+["']?value["']?: *["']?"""
    + _UNQUOTED_VALUE_REGEX,
)
# Configuration files also have unquoted values. In source code, those are expressions.
_CONFIGURATION_SECRET_REGEXES = (
    _SECRET_KEY_REGEX + rb"(?:[ \t]*=[ \t]*|>)" + _UNQUOTED_VALUE_REGEX + rb"(?=[\s;<]|\Z)",
    _SECRET_KEY_REGEX + rb"[ \t]*:[ \t]*" + _UNQUOTED_VALUE_REGEX + _LINE_END_REGEX,
    rb"(?m:^)[ \t]{0,20}(?:set)?env[ \t]+\w{0,60}"
    + _SECRET_KEY_REGEX
    + rb"""[ \t]+["']?"""
    + _UNQUOTED_VALUE_REGEX
    + rb"""["']?"""
    + _LINE_END_REGEX,
)
_CODE_SECRET_PATTERN = re.compile(b"|".join(_CODE_SECRET_REGEXES))
_CONFIGURATION_SECRET_PATTERN = re.compile(b"|".join(_CODE_SECRET_REGEXES + _CONFIGURATION_SECRET_REGEXES))
_UNQUOTED_VALUE_EXTENSIONS = (
    "",
    "ini",
    "cfg",
    "conf",
    "properties",
    "sh",
    "bash",
    "zsh",
    "bat",
    "cmd",
    "dockerfile",
)
_PLACEHOLDER_PATTERN = re.compile(
    rb"^[$%{<\[(*&/#]|[${%][{(]|example|change_?-?(?:me|it)|your|xxx|\*\*\*|\.\.\.|placeholder|redacted|dummy"
    rb"|^(?:string|required|optional|boolean|enabled|disabled|bearer|write|pass)$|^(?:my|[a-z_.-]*[_.-])?"
    + _SECRET_NAME_REGEX
    + rb"(?:[_.-][a-z_.-]*)?:?$"
)


def describe_credentials(file_name: str, path: Path) -> str | None:
    """Return why the file at `path` appears to hold credentials, without quoting them, or None if it does not.

    Supported text files are searched for private keys, and code and configuration also for passwords and tokens.
    """
    base_name = file_name.rpartition("/")[2]
    if _CREDENTIAL_NAME_PATTERN.fullmatch(base_name):
        return "The file's name indicates a key or credential file."
    if get_format_name(file_name) is None:
        return None
    is_searched_for_secrets = is_code_or_configuration(
        file_name
    ) or _JSON_CONFIGURATION_NAME_PATTERN.fullmatch(base_name)
    has_unquoted_values = (
        get_format_name(file_name) in ("xml", "yaml")
        or get_extension(file_name) in _UNQUOTED_VALUE_EXTENSIONS
    )
    secret_pattern = _CONFIGURATION_SECRET_PATTERN if has_unquoted_values else _CODE_SECRET_PATTERN
    for chunk in _iter_text_chunks(path):
        if _PRIVATE_KEY_PATTERN.search(chunk):
            return "The file contains a private key."
        if is_searched_for_secrets and (_TOKEN_PATTERN.search(chunk) or _has_secret(secret_pattern, chunk)):
            return "The file contains a password or an access token."
    return None


def contains_access_token(text: str) -> bool:
    """Return whether `text` contains a private key, or a token in a well-known vendor's format."""
    data = text.encode(errors="replace")
    return bool(_PRIVATE_KEY_PATTERN.search(data) or _TOKEN_PATTERN.search(data))


def is_service_account_key(path: Path) -> bool:
    """Return whether the JSON file at `path` starts with a private key in a field of its own, not in prose."""
    head = next(_iter_text_chunks(path), b"")
    return bool(_SERVICE_ACCOUNT_KEY_PATTERN.search(head) and _PRIVATE_KEY_PATTERN.search(head))


def _has_secret(pattern: re.Pattern[bytes], chunk: bytes) -> bool:
    values = (b"".join(groups) for groups in pattern.findall(chunk.lower()))
    return not all(map(_PLACEHOLDER_PATTERN.search, values))


def _iter_text_chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        if not is_text_content(file.read(HEAD_BYTES)):
            return
        file.seek(0)
        overlap = b""
        while data := file.read(_CHUNK_BYTES):
            # Without its zero bytes, ASCII text in UTF-16 matches the patterns.
            chunk = overlap + data.replace(b"\0", b"")
            yield chunk
            overlap = chunk[-_OVERLAP_BYTES:]
