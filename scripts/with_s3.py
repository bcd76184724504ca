"""Runs a command while an S3 server on loopback holds the record fixtures, in the
bucket `fixtures`.

The command finds the server's endpoint in FEEDLINE_TEST_S3.
"""

import logging
import os
import subprocess
import sys
from pathlib import Path

import boto3
from moto.server import ThreadedMotoServer

FIXTURES = Path(__file__).parents[1] / "tests" / "records" / "fixtures"


def main() -> int:
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    s3 = boto3.client(
        "s3",
        "us-east-1",
        endpoint_url=endpoint,
        aws_access_key_id="dummy",
        aws_secret_access_key="dummy",
    )
    s3.create_bucket(Bucket="fixtures")
    for path in filter(Path.is_file, FIXTURES.rglob("*")):
        s3.put_object(
            Bucket="fixtures",
            Key=path.relative_to(FIXTURES).as_posix(),
            Body=path.read_bytes(),
        )
    try:
        return subprocess.call(
            sys.argv[1:], env={**os.environ, "FEEDLINE_TEST_S3": endpoint}
        )
    finally:
        server.stop()


if __name__ == "__main__":
    sys.exit(main())
