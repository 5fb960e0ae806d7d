"""Real servers on loopback. `make integration` installs them, and only it runs these tests."""

import os

import image
import pytest
from cluster import control_plane
from processes import ROOT, output

collect_ignore_glob = [] if os.environ.get("RADLOOM_INTEGRATION") else ["*"]


@pytest.fixture(scope="session")
def built():
    image.build()


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """With radloom installed as docs/kubeflow.md has it."""
    with control_plane(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.kubectl("create", "namespace", "kubeflow")
        cluster.kubectl("apply", "--kustomize", ROOT / "k8s/overlays/gpu")
        output(ROOT / "k8s/secrets.sh", "kubeflow", env=cluster.environment)
        yield cluster
