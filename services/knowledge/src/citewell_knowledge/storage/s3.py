"""An object store in an S3 bucket, with or without versioning and object lock."""

import base64
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast
from urllib.parse import urlsplit

import boto3
from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from citewell_knowledge.storage.store import ObjectLocked, ObjectNotFound, ObjectStoreError, validate_key

# Alibaba OSS, Huawei OBS and Tencent COS refuse the path style, which boto3 uses for a custom endpoint.
VIRTUAL_HOSTED_DOMAINS = (".aliyuncs.com", ".myhuaweicloud.com", ".myqcloud.com")


def _get_error_code(error: ClientError) -> str:
    return str(error.response.get("Error", {}).get("Code"))


@contextmanager
def _translate_errors() -> Iterator[None]:
    # boto3's messages contain the bucket and key, which users must not see.
    try:
        yield
    except ClientError as error:
        if _get_error_code(error) in ("NoSuchKey", "404"):
            raise ObjectNotFound("The object does not exist in the store.") from error
        raise ObjectStoreError(f"The object store returned the error {_get_error_code(error)}.") from error
    except (BotoCoreError, Boto3Error) as error:
        raise ObjectStoreError(
            f"The request to the object store failed with {type(error).__name__}."
        ) from error


class S3Store:
    """The endpoint, region and credentials come from boto3's default sources, such as the `AWS_*` variables."""

    def __init__(self, bucket: str, prefix: str = "", addressing_style: str | None = None) -> None:
        self._bucket = bucket
        self._prefix = f"{prefix.strip('/')}/".lstrip("/")
        config = Config(
            connect_timeout=5,
            max_pool_connections=32,
            # An automatic retry would hide a failed attempt that may still complete later.
            retries={"total_max_attempts": 1},
            request_checksum_calculation="when_required",
        )
        session = boto3.Session()
        self._client = session.client("s3", config=config)
        if str(urlsplit(self._client.meta.endpoint_url).hostname).endswith(VIRTUAL_HOSTED_DOMAINS):
            addressing_style = addressing_style or "virtual"
        if addressing_style:
            config = config.merge(Config(s3={"addressing_style": addressing_style}))
            self._client = session.client("s3", config=config)

    def get_identity(self) -> str:
        return f"s3:{self._client.meta.endpoint_url.rstrip('/')}/{self._bucket}/{self._prefix}"

    def put_object(self, key: str, content: BinaryIO) -> None:
        # A bucket with Object Lock requires a checksum, and Content-MD5 is the one that every store accepts.
        digest, start_offset = hashlib.md5(usedforsecurity=False), content.tell()
        while chunk := content.read(1 << 20):
            digest.update(chunk)
        content.seek(start_offset)
        checksum = base64.b64encode(digest.digest()).decode()
        with _translate_errors():
            self._client.put_object(
                Bucket=self._bucket, Key=self._get_s3_key(key), Body=content, ContentMD5=checksum
            )

    def open_object(self, key: str) -> BinaryIO:
        with _translate_errors():
            return cast(
                BinaryIO, self._client.get_object(Bucket=self._bucket, Key=self._get_s3_key(key))["Body"]
            )

    def get_local_path(self, key: str, temp_directory: Path) -> Path:
        path = temp_directory / validate_key(key).replace("/", "-")
        with _translate_errors():
            self._client.download_file(self._bucket, self._get_s3_key(key), str(path))
        return path

    def count_entries(self, key: str) -> int:
        s3_key = self._get_s3_key(key)
        with _translate_errors():
            return len(self._list_incomplete_uploads(s3_key)) + len(self._list_versions(s3_key))

    def purge_object(self, key: str) -> None:
        s3_key = self._get_s3_key(key)
        with _translate_errors():
            # Abort uploads first, because one that completed later would create a new version.
            for upload in self._list_incomplete_uploads(s3_key):
                self._client.abort_multipart_upload(
                    Bucket=self._bucket, Key=s3_key, UploadId=upload["UploadId"]
                )
            is_locked = False
            for version in self._list_versions(s3_key):
                version_parameters = {"VersionId": version["VersionId"]} if "VersionId" in version else {}
                try:
                    self._client.delete_object(Bucket=self._bucket, Key=s3_key, **version_parameters)
                except ClientError as error:
                    if _get_error_code(error) not in ("AccessDenied", "InvalidRequest", "ObjectLocked"):
                        raise
                    is_locked = True
        if is_locked:
            raise ObjectLocked("The bucket's object lock or policy forbids deleting the object.")

    def _get_s3_key(self, key: str) -> str:
        return self._prefix + validate_key(key)

    def _list_incomplete_uploads(self, s3_key: str) -> list[dict[str, Any]]:
        return self._list_entries("list_multipart_uploads", s3_key, "Uploads")

    def _list_versions(self, s3_key: str) -> list[dict[str, Any]]:
        try:
            return self._list_entries("list_object_versions", s3_key, "Versions", "DeleteMarkers")
        except ClientError as error:
            # A store without versioning, such as Cloudflare R2, does not implement the operation.
            if error.response["ResponseMetadata"]["HTTPStatusCode"] != 501:
                raise
            return self._list_entries("list_objects_v2", s3_key, "Contents")

    def _list_entries(self, operation: str, s3_key: str, *response_fields: str) -> list[dict[str, Any]]:
        # S3 can only list by prefix, so filter out longer keys.
        pages = self._client.get_paginator(operation).paginate(Bucket=self._bucket, Prefix=s3_key)
        entries = (entry for page in pages for field in response_fields for entry in page.get(field, ()))
        return [entry for entry in entries if entry["Key"] == s3_key]
