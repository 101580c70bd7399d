"""Builds Outlook messages. A storage is a dictionary whose values are streams (bytes) or storages."""

import struct
from math import ceil

SECTOR_BYTES, MINI_SECTOR_BYTES, MINI_STREAM_CUTOFF = 4096, 64, 4096
NO_ENTRY, END_OF_CHAIN, TABLE_SECTOR = 0xFFFFFFFF, 0xFFFFFFFE, 0xFFFFFFFD
STORAGE, STREAM, ROOT = 1, 2, 5


def build_text_streams(texts_by_property_id):
    return {
        f"__substg1.0_{key:04X}001F": text.encode("utf-16-le") for key, text in texts_by_property_id.items()
    }


def build_outlook_storage(subject, body, attachments=(), *, is_embedded=False):
    """`attachments` maps a file name to its bytes, or to the storage of an embedded message."""
    # 2026-03-02 09:00 UTC, in 100 ns since 1601.
    submit_time = struct.pack("<HHIQ", 0x0040, 0x0039, 0, (1_772_442_000 + 11_644_473_600) * 10**7)
    storage = {
        "__properties_version1.0": bytes(24 if is_embedded else 32) + submit_time,
        **build_text_streams({0x0037: subject, 0x1000: body, 0x0C1A: "Facilities", 0x5D01: "fm@example.org"}),
    }
    for index, (name, content) in enumerate(dict(attachments).items()):
        data_name = "__substg1.0_37010102" if isinstance(content, bytes) else "__substg1.0_3701000D"
        storage[f"__attach_version1.0_#{index:08X}"] = {
            data_name: content,
            **build_text_streams({0x3707: name}),
        }
    return storage


class SectorAllocator:
    def __init__(self, sector_bytes):
        self.sector_bytes, self.content, self.next_sectors = sector_bytes, bytearray(), []

    def append_chain(self, content):
        """Store `content`, and return the index of its first sector."""
        first, count = len(self.next_sectors), ceil(len(content) / self.sector_bytes)
        if not count:
            return END_OF_CHAIN
        self.next_sectors += [*range(first + 1, first + count), END_OF_CHAIN]
        self.content += content.ljust(count * self.sector_bytes, b"\0")
        return first

    def pack_table(self):
        table = struct.pack(f"<{len(self.next_sectors)}I", *self.next_sectors)
        return table + b"\xff" * (-len(table) % SECTOR_BYTES)


def build_compound_file(root_storage):
    """Serialize `root_storage` as an OLE compound file of version 4. See [MS-CFB]."""
    sectors, mini_sectors = SectorAllocator(SECTOR_BYTES), SectorAllocator(MINI_SECTOR_BYTES)
    # The name, type, left sibling, right sibling, child, first sector and size of each directory entry.
    entries = [None]

    def add_siblings(items):
        if not items:
            return NO_ENTRY
        middle = len(items) // 2
        name, value = items[middle]
        siblings = add_siblings(items[:middle]), add_siblings(items[middle + 1 :])
        if isinstance(value, dict):
            entries.append((name, STORAGE, *siblings, add_siblings(sorted(value.items())), 0, 0))
        else:
            allocator = mini_sectors if len(value) < MINI_STREAM_CUTOFF else sectors
            entries.append((name, STREAM, *siblings, NO_ENTRY, allocator.append_chain(value), len(value)))
        return len(entries) - 1

    child = add_siblings(sorted(root_storage.items()))
    mini_stream = bytes(mini_sectors.content)
    entries[0] = (
        "Root Entry",
        ROOT,
        NO_ENTRY,
        NO_ENTRY,
        child,
        sectors.append_chain(mini_stream),
        len(mini_stream),
    )
    directory = b"".join(
        struct.pack("<64sHBB3I36xIQ", name.encode("utf-16-le"), 2 * len(name) + 2, entry_type, 1, *fields)
        for name, entry_type, *fields in entries
    )
    mini_table = mini_sectors.pack_table()
    directory_start, mini_table_start = sectors.append_chain(directory), sectors.append_chain(mini_table)
    table_start = len(sectors.next_sectors)
    table_count = ceil(table_start / (SECTOR_BYTES // 4 - 1))
    sectors.next_sectors += [TABLE_SECTOR] * table_count
    header = struct.pack("<8s16x5H6x", bytes.fromhex("d0cf11e0a1b11ae1"), 0x3E, 4, 0xFFFE, 12, 6)
    header += struct.pack(
        "<5I", ceil(len(directory) / SECTOR_BYTES), table_count, directory_start, 0, MINI_STREAM_CUTOFF
    )
    header += struct.pack("<4I", mini_table_start, len(mini_table) // SECTOR_BYTES, END_OF_CHAIN, 0)
    header += struct.pack(f"<{table_count}I", *range(table_start, table_start + table_count))
    return header.ljust(512, b"\xff").ljust(SECTOR_BYTES, b"\0") + sectors.content + sectors.pack_table()
