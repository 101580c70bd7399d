"""Creates the bucket in the bundled S3 server. Knowledge itself never creates or configures one."""

import os

import boto3

client = boto3.client("s3")
bucket_name = os.environ["CITEWELL_S3_BUCKET"]
if bucket_name not in (bucket["Name"] for bucket in client.list_buckets()["Buckets"]):
    client.create_bucket(Bucket=bucket_name)
