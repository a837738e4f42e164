"""`format-1.tar.gz` is a stopped cluster's directory in the format `shingle hdfs 1`, which every release must open."""

import tarfile
from pathlib import Path

import pytest
from cluster.harness import ROWS
from upkeep.harness import shingle

from on_hdfs.harness import url_of


@pytest.mark.slow
def test_the_first_format_opens_whole(cluster, hdfs, tmp_path):
    with tarfile.open(Path(__file__).with_name("format-1.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    hdfs.shell("-mkdir", "-p", hdfs.url)
    hdfs.shell("-put", tmp_path / "format-1", url_of(cluster))
    done = shingle("check", "--rebuild", *cluster.flags, "--data-dir", url_of(cluster))
    assert done.returncode == 0, done
    node = cluster.start()
    node.admin.cloneSnapshot("s", "before")
    assert (node.read("before"), node.read("t")) == (ROWS, ROWS | {b"late": {b"f:a": b"after the snapshot"}})
