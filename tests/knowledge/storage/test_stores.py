"""The `ObjectStore` contract for both stores, and S3's versions, delete markers, multipart uploads and locks."""

import io
import random
import shutil
from contextlib import suppress

import pytest
from botocore.exceptions import ClientError

from citewell_knowledge.storage.filesystem import FilesystemStore
from citewell_knowledge.storage.s3 import S3Store
from citewell_knowledge.storage.store import ObjectLocked, ObjectNotFound, ObjectStoreError
from tests.support.api import generate_name

BUCKET = "versioned-and-lockable"


@pytest.fixture(scope="module")
def bucket(s3):
    s3.client.create_bucket(Bucket=BUCKET, ObjectLockEnabledForBucket=True)
    # In its first 15 seconds, SeaweedFS can fail a write of several chunks while it waits for volumes.
    for _ in range(3):
        with suppress(ClientError):
            s3.client.put_object(Bucket=BUCKET, Key="first", Body=bytes(9 << 20))
            break
    with pytest.MonkeyPatch.context() as patch:
        for name, value in s3.environment.items():
            patch.setenv(name, value)
        yield S3Store(BUCKET, "citewell")


@pytest.fixture(params=["filesystem", "s3"])
def store(request, tmp_path):
    return (
        FilesystemStore(tmp_path / "objects")
        if request.param == "filesystem"
        else request.getfixturevalue("bucket")
    )


@pytest.mark.parametrize("size", [0, 5, 9 << 20])
def test_put_object_round_trip_preserves_content(store, tmp_path, size):
    key, content = f"a/{generate_name()}", random.Random(size).randbytes(size)
    store.put_object(key, io.BytesIO(content))
    with store.open_object(key) as stream:
        assert stream.read() == content
    assert store.get_local_path(key, tmp_path).read_bytes() == content


def test_missing_object_error_omits_key(store, tmp_path):
    key = f"a/{generate_name()}"
    for read_object in (lambda: store.open_object(key), lambda: store.get_local_path(key, tmp_path)):
        with pytest.raises(ObjectNotFound) as error_info:
            read_object()
        assert key not in str(error_info.value)


def test_purge_object_is_idempotent_and_matches_exact_key(store):
    key = f"a/{generate_name()}"
    for name in (key, key, f"{key}0"):
        store.put_object(name, io.BytesIO(b"text"))
    store.purge_object(key)
    store.purge_object(key)
    assert (store.count_entries(key), store.count_entries(f"{key}0")) == (0, 1)


def test_interrupted_write_is_unreadable_and_can_be_purged(store):
    class FailingStream(io.BytesIO):
        def read(self, size=-1):
            raise ConnectionResetError

    key = f"a/{generate_name()}"
    with pytest.raises((ObjectStoreError, ConnectionResetError)):
        store.put_object(key, FailingStream(b"text"))
    with pytest.raises(ObjectNotFound):
        store.open_object(key)
    store.purge_object(key)
    assert store.count_entries(key) == 0


@pytest.mark.parametrize("key", ["../outside", "/etc/passwd", "a//b", "a/./b", "", "a\\b", "a/b\n"])
def test_put_object_rejects_malformed_key(store, key):
    with pytest.raises(ValueError, match="object key"):
        store.put_object(key, io.BytesIO(b"text"))


def test_filesystem_store_keeps_identity_when_moved(tmp_path):
    identity = FilesystemStore(tmp_path / "a").get_identity()
    shutil.move(tmp_path / "a", tmp_path / "b")
    assert (
        FilesystemStore(tmp_path / "b").get_identity()
        == identity
        != FilesystemStore(tmp_path / "a").get_identity()
    )


def test_s3_purge_removes_versions_delete_markers_and_incomplete_uploads(bucket, s3):
    key = f"a/{generate_name()}"
    s3_location = {"Bucket": BUCKET, "Key": f"citewell/{key}"}
    bucket.put_object(key, io.BytesIO(b"one"))
    s3.client.delete_object(**s3_location)
    bucket.put_object(key, io.BytesIO(b"two"))
    s3.client.create_multipart_upload(**s3_location)
    s3.client.create_multipart_upload(Bucket=BUCKET, Key=f"citewell/{key}0")
    assert bucket.count_entries(key) == 4
    bucket.purge_object(key)
    assert (bucket.count_entries(key), bucket.count_entries(f"{key}0")) == (0, 1)


def test_s3_purge_fails_until_object_lock_is_released(bucket, s3):
    key = f"a/{generate_name()}"
    s3_location = {"Bucket": BUCKET, "Key": f"citewell/{key}"}
    bucket.put_object(key, io.BytesIO(b"kept"))
    s3.client.put_object_legal_hold(**s3_location, LegalHold={"Status": "ON"})
    with pytest.raises(ObjectLocked):
        bucket.purge_object(key)
    assert bucket.open_object(key).read() == b"kept"
    s3.client.put_object_legal_hold(**s3_location, LegalHold={"Status": "OFF"})
    bucket.purge_object(key)
    assert bucket.count_entries(key) == 0
