"""A real S3 server on loopback."""

from contextlib import suppress

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from citewell_cli.launcher import programs
from citewell_cli.launcher.keys import generate_secret
from citewell_cli.launcher.ports import LOOPBACK, allocate_port
from citewell_cli.launcher.supervisor import ChildProcess, Supervisor

_DEFAULT_ARGUMENTS = [
    "server",
    "-s3",
    f"-ip={LOOPBACK}",
    f"-ip.bind={LOOPBACK}",
    "-master.telemetry=false",
    "-s3.port.iceberg=0",
]


class S3:
    def __init__(self, directory, access_key="citewell", secret_key=None):
        self.access_key, self.secret_key = access_key, secret_key or generate_secret()
        self.port = allocate_port()
        self.url = f"http://{LOOPBACK}:{self.port}"
        self.client = boto3.client(
            "s3",
            endpoint_url=self.url,
            aws_access_key_id=self.access_key,
            aws_secret_access_key=self.secret_key,
            region_name="us-east-1",
            config=Config(retries={"total_max_attempts": 1}),
        )
        self.directory = directory
        self.supervisor = Supervisor(directory)

    @property
    def environment(self):
        """The environment variables that point boto3 at this server."""
        return {
            "AWS_ENDPOINT_URL_S3": self.url,
            "AWS_ACCESS_KEY_ID": self.access_key,
            "AWS_SECRET_ACCESS_KEY": self.secret_key,
            "AWS_DEFAULT_REGION": "us-east-1",
        }

    def start(self, arguments=_DEFAULT_ARGUMENTS):
        command = [programs.install_packages("seaweedfs", ["seaweedfs"]) / "weed", *arguments]
        # If an option is repeated, the last value takes precedence.
        command += ["-dir=.", f"-s3.ip.bind={LOOPBACK}", f"-s3.port={self.port}"]
        command += ["-volume.max=200", "-master.volumeSizeLimitMB=64"]
        command += [f"-{component}.port={allocate_port()}" for component in ("master", "volume", "filer")]
        command += [
            f"-{component}.port.grpc={allocate_port()}" for component in ("master", "volume", "filer", "s3")
        ]
        self.supervisor.add_children(
            ChildProcess("s3", command, self.directory, self.environment, readiness_probe=self._is_ready)
        )

    def iter_object_versions(self, bucket):
        """Yield (key, content) for every object version, since versioning retains deleted objects."""
        for page in self.client.get_paginator("list_object_versions").paginate(Bucket=bucket):
            for version in page.get("Versions", []):
                version_parameters = {
                    "Bucket": bucket,
                    "Key": version["Key"],
                    "VersionId": version["VersionId"],
                }
                # Garbage collection may have deleted the version since it was listed.
                with suppress(self.client.exceptions.NoSuchKey):
                    yield version["Key"], self.client.get_object(**version_parameters)["Body"].read()

    def close(self):
        # A graceful shutdown takes about 30 seconds.
        self.supervisor.stop_children(*self.supervisor.children, grace_seconds=0)
        self.supervisor.close()

    def _is_ready(self):
        try:
            self.client.list_buckets()
        except (BotoCoreError, ClientError):
            return False
        return True
