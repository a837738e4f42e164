"""Runs happybase's own tests, unedited, against bin/shingle: once buffered and once framed.

Usage: python -m upstream.run [--cluster | --hdfs] [PYTEST_ARGUMENT...], in compat-tests/.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tarfile
import tempfile
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

from support.clients import Endpoint
from support.hdfs import Hdfs
from support.server import REPOSITORY, ShingleProcess, ShingleServer
from support.zookeeper import ZooKeeper

CACHE = REPOSITORY / ".tools"


def fetch_tests() -> Path:
    """The tests of the installed happybase. Only its source package has them."""
    release = version("happybase")
    tests = CACHE / f"happybase-{release}-tests"
    if tests.is_dir():
        return tests
    CACHE.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        pip_download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--no-binary", "happybase"]
        subprocess.run([*pip_download, "--dest", scratch, f"happybase=={release}"], check=True)
        with tarfile.open(Path(scratch, f"happybase-{release}.tar.gz")) as archive:
            archive.extractall(scratch, filter="data")
        Path(scratch, f"happybase-{release}", "tests").rename(tests)
    return tests


def run_tests(tests: Path, server: Endpoint, transport: str, pytest_arguments: list[str]) -> bool:
    print(f"happybase's tests, {transport}:", flush=True)
    environment = {
        **os.environ,
        "HAPPYBASE_HOST": server.host,
        "HAPPYBASE_PORT": str(server.port),
        "HAPPYBASE_TRANSPORT": transport,
        "PYTHONPATH": str(Path(__file__).resolve().parent),
    }
    # Some of the tests assert in threads, where a failure is otherwise only a warning.
    strict_threads = ["-W", "error::pytest.PytestUnhandledThreadExceptionWarning"]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "happybase_shims", *strict_threads, *pytest_arguments]
    return subprocess.run(command, cwd=tests, env=environment, check=False).returncode == 0


def main() -> int:
    tests = fetch_tests()
    arguments = [argument for argument in sys.argv[1:] if argument not in ("--cluster", "--hdfs")]
    with ExitStack() as cleanup:
        if "--hdfs" in sys.argv:
            ShingleProcess.hdfs = cleanup.enter_context(Hdfs()).url
        if "--cluster" in sys.argv or "--hdfs" in sys.argv:
            ShingleServer.zookeeper = cleanup.enter_context(ZooKeeper()).address
        passed = []
        for transport in ("buffered", "framed"):
            with ShingleServer() as server:
                passed.append(run_tests(tests, Endpoint(server.host, server.port), transport, arguments))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
