"""Parses Windows security descriptors (MS-DTYP), and encodes the RPC call that reads a share's (MS-SRVS)."""

import struct
import uuid

from citewell_contracts.knowledge.connectors import SourceError
from citewell_knowledge.connectors.base import AccessControlEntry, Identity
from citewell_knowledge.models.connectors import EVERYONE

# FILE_READ_DATA, GENERIC_ALL and GENERIC_READ.
_READ_MASK = 0x1 | 0x1000_0000 | 0x8000_0000
_INHERIT_ONLY_FLAG = 0x08
_ALLOW_TYPE = 0x00
# A conditional denial (0x0A) is applied as if its condition held. A conditional allowance is ignored.
_DENY_TYPES = (0x01, 0x0A)
_OBJECT_DENY_TYPES = (0x06, 0x0C)
# Everyone, Network and Authenticated Users.
_UNIVERSAL_SIDS = ("S-1-1-0", "S-1-5-2", "S-1-5-11")
_OWNER_RIGHTS_SID = "S-1-3-4"

_SRVSVC_SYNTAX = uuid.UUID("4b324fc8-1670-01d3-1278-5a47bf6ee188").bytes_le + struct.pack("<I", 3)
_NDR_SYNTAX = uuid.UUID("8a885d04-1ceb-11c9-9fe8-08002b104860").bytes_le + struct.pack("<I", 2)
_REQUEST_PDU, _RESPONSE_PDU, _BIND_PDU = 0, 2, 11
_SHARE_GET_INFO_OPNUM = 16
_SHARE_INFO_LEVEL = 502
_RESPONSE_HEADER_BYTES = 24
MAX_PDU_BYTES = 4280


def _parse_sid(data: bytes, offset: int) -> str:
    revision, count = struct.unpack_from("BB", data, offset)
    authority = int.from_bytes(data[offset + 2 : offset + 8], "big")
    return "-".join(map(str, ("S", revision, authority, *struct.unpack_from(f"<{count}I", data, offset + 8))))


def parse_read_entries(descriptor: bytes) -> list[AccessControlEntry]:
    """Return the entries of a self-relative `descriptor` that allow or deny reading the data, in their order."""
    owner_offset, _, _, dacl_offset = struct.unpack_from("<4I", descriptor, 4)
    # Unlike an empty DACL, a null DACL allows everything.
    if not dacl_offset:
        return [AccessControlEntry(Identity(EVERYONE))]
    (entry_count,) = struct.unpack_from("<H", descriptor, dacl_offset + 4)
    entries, offset = [], dacl_offset + 8
    for _ in range(entry_count):
        entry_type, flags, size, mask = struct.unpack_from("<BBHI", descriptor, offset)
        if mask & _READ_MASK and not flags & _INHERIT_ONLY_FLAG:
            if entry_type in _OBJECT_DENY_TYPES:
                raise SourceError("The access control list has an object-specific deny entry.")
            if entry_type == _ALLOW_TYPE or entry_type in _DENY_TYPES:
                sid = _parse_sid(descriptor, offset + 8)
                sid = (
                    _parse_sid(descriptor, owner_offset) if sid == _OWNER_RIGHTS_SID and owner_offset else sid
                )
                # Only a domain's SIDs are unique. The others have a different meaning on each server.
                directory_id = sid if sid.startswith("S-1-5-21-") else None
                identity = Identity(EVERYONE if sid in _UNIVERSAL_SIDS else sid, directory_id=directory_id)
                entries.append(AccessControlEntry(identity, entry_type == _ALLOW_TYPE))
        offset += size
    return entries


def _encode_pdu(pdu_type: int, body: bytes) -> bytes:
    # DCE/RPC 5.0, a single fragment, little-endian, without authentication.
    return struct.pack("<BBBBIHHI", 5, 0, pdu_type, 3, 0x10, 16 + len(body), 0, 1) + body


def encode_bind_request() -> bytes:
    context = struct.pack("<HHIIHH", MAX_PDU_BYTES, MAX_PDU_BYTES, 0, 1, 0, 1)
    return _encode_pdu(_BIND_PDU, context + _SRVSVC_SYNTAX + _NDR_SYNTAX)


def encode_share_request(share: str) -> bytes:
    """Encode a `NetrShareGetInfo` call for `share` with a null server name."""
    name = f"{share}\0".encode("utf-16-le")
    arguments = struct.pack("<4I", 0, len(name) // 2, 0, len(name) // 2) + name + bytes(-len(name) % 4)
    arguments += struct.pack("<I", _SHARE_INFO_LEVEL)
    return _encode_pdu(
        _REQUEST_PDU, struct.pack("<IHH", len(arguments), 0, _SHARE_GET_INFO_OPNUM) + arguments
    )


def parse_share_response(pdu: bytes) -> list[AccessControlEntry]:
    """Return the read entries of the `SHARE_INFO_502` structure in `pdu`."""
    is_single_fragment = pdu[3] & 3 == 3
    if pdu[2] != _RESPONSE_PDU or not is_single_fragment or any(pdu[-4:]):
        raise SourceError("The server refused the call.")
    offset = _RESPONSE_HEADER_BYTES + 8
    name, _, remark, _, _, _, path, password, _, descriptor = struct.unpack_from("<10I", pdu, offset)
    if not descriptor:
        return [AccessControlEntry(Identity(EVERYONE))]
    offset += 40
    # Each non-null string follows the structure, with its counts and padded to four bytes.
    for _ in filter(None, (name, remark, path, password)):
        size = 2 * struct.unpack_from("<3I", pdu, offset)[2]
        offset += 12 + size + -size % 4
    return parse_read_entries(pdu[offset + 4 :])
