"""What a step learns from its Kubernetes pod, and leaves in it. Under `submit --local` there is no pod."""

import os
import time
from contextlib import suppress
from pathlib import Path

from radloom.runtime.progress import warn
from radloom.runtime.stamp import digest

NAME_VARIABLE, NAMESPACE_VARIABLE = "RADLOOM_POD", "RADLOOM_POD_NAMESPACE"
IMAGE_FILES = ".image-*"  # in every artifact: one for each container image that had a part in it
_TERMINATION_LOG = Path("/dev/termination-log")
_LONGEST_MESSAGE = 3000  # bytes; the containers of a pod share 12 kB
_SECONDS_TO_WAIT = 10  # for the node to report a container that has just started


def in_pod() -> bool:
    return NAME_VARIABLE in os.environ


def leave_message(message: str) -> None:
    """Kubernetes gives it as the reason why the pod failed, and Argo copies that into the run."""
    if in_pod():
        with suppress(OSError):  # it must not hide the error, which is in the log too
            _TERMINATION_LOG.write_bytes(message.encode()[:_LONGEST_MESSAGE].decode(errors="ignore").encode())


def record_image(folder: Path) -> None:
    """Each step records its own, because a tag may have moved since a reused step ran."""
    if in_pod():
        image = _own_image()
        folder.mkdir(parents=True, exist_ok=True)
        (folder / IMAGE_FILES.replace("*", digest(image))).write_text(image, "utf-8")


def image_tags(folder: Path) -> dict[str, str]:
    """For MLflow: the recorded images, each as name@digest."""
    images = sorted(file.read_text("utf-8") for file in folder.glob(IMAGE_FILES))
    return {"radloom.container_images": " ".join(images)} if images else {}


def _own_image() -> str:
    from kubernetes import client, config
    from urllib3.exceptions import HTTPError

    name, namespace = os.environ[NAME_VARIABLE], os.environ[NAMESPACE_VARIABLE]
    cause = "Kubernetes does not report it"
    try:
        config.load_incluster_config()
        for _ in range(_SECONDS_TO_WAIT):
            status = client.CoreV1Api().read_namespaced_pod(name, namespace, _request_timeout=10).status
            for container in status.container_statuses or ():
                if container.name == "main" and container.image_id:
                    return container.image_id.removeprefix("docker-pullable://")
            time.sleep(1)
    except (client.ApiException, config.ConfigException, HTTPError) as error:
        cause = getattr(error, "reason", str(error))
    warn(f"The digest of this pod's image is unknown ({cause}). Its service account must be able to get pods.")
    return "unknown"
