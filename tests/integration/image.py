"""docker/Dockerfile, built and run by buildah with no daemon and no registry. Its layers are kept between runs."""

import json
import os
from contextlib import contextmanager
from pathlib import Path

from processes import ROOT, TOOLS, output

TAG, USER = "radloom:cpu", 10001
_HOME = TOOLS / "buildah"
_BUILDAH = ["env", f"CONTAINERS_CONF={_HOME}/containers.conf", "buildah", f"--root={_HOME}/storage"]
_BUILDAH += [f"--runroot={_HOME}/run", "--storage-driver=overlay"]
_POLICY = f"--signature-policy={_HOME}/policy.json"
_LIMITS = ["--ulimit=nofile=4096:4096", "--ulimit=nproc=4096:4096"]


def buildah(*arguments):
    return output(*_BUILDAH, *arguments)


def build():
    _HOME.mkdir(exist_ok=True)
    (_HOME / "policy.json").write_text(json.dumps({"default": [{"type": "insecureAcceptAnything"}]}))
    helpers = [str(found.parent) for found in TOOLS.glob("[bl]i*/**/netavark")]
    (_HOME / "containers.conf").write_text(f"[engine]\nhelper_binaries_dir = {json.dumps(helpers)}\n")
    if "localhost/debian" not in buildah("images"):
        empty = buildah("from", _POLICY, "scratch")
        buildah("add", empty, TOOLS / "debian.tar", "/")
        buildah("config", "--env=PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", empty)
        buildah("commit", _POLICY, "--rm", empty, "debian")

    options = ["--build-arg=BASE=localhost/debian", "--isolation=chroot", "--pull=never", "--layers", *_LIMITS]
    for name in filter(os.environ.get, ("PIP_CERT", "PIP_FIND_LINKS")):
        places = os.environ[name].split()
        inside = {place: f"/mnt/{name}{n}" for n, place in enumerate(places) if Path(place).exists()}
        options += [f"--volume={place}:{mount}:ro" for place, mount in inside.items()]
        options.append(f"--build-arg={name}={' '.join(inside.get(place, place) for place in places)}")
    buildah("build", _POLICY, *options, f"--file={ROOT}/docker/Dockerfile", f"--tag={TAG}", ROOT)


@contextmanager
def container(volumes, variables):
    """Gives the words that run a command in a new container, on this machine's network and as the image's user."""
    name = buildah("from", _POLICY, "--pull=never", *_LIMITS, f"localhost/{TAG}")
    try:
        options = [f"--volume={source}:{target}" for target, source in volumes.items()]
        options += [f"--env={key}={value}" for key, value in variables.items()]
        entrypoint = json.loads(buildah("inspect", name))["OCIv1"]["config"]["Entrypoint"]
        yield [*_BUILDAH, "run", "--isolation=chroot", "--cap-drop=all", *options, name, "--", *entrypoint]
        written = output("find", buildah("mount", name), "-xdev", "-uid", USER)
        assert not written, "a read-only root file system would have refused these"
    finally:
        buildah("rm", name)


def writable(folder):
    """A folder of the image's user, as fsGroup makes of a volume."""
    folder.mkdir(parents=True, exist_ok=True)
    output("chown", "-R", f"{USER}:{USER}", folder)
    return folder
