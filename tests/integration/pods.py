"""In a kubelet's place: runs the workloads that the API server holds, with their commands, secrets and files.

Only addresses are changed: each server gets a free port of 127.0.0.1, where all the services' names lead.
PostgreSQL and SeaweedFS are conda-forge's builds, mounted into radloom's image, and not their own images.
"""

import re
import urllib.request
from contextlib import contextmanager, suppress

import image
from processes import TOOLS, output, run, running
from servers import free_port

# What the entry point of PostgreSQL's image does.
_POSTGRES = """
export PGDATA=/var/lib/postgresql/data
initdb --username="$POSTGRES_USER" --pwfile=<(echo "$POSTGRES_PASSWORD") --auth=scram-sha-256 --no-sync
echo "CREATE DATABASE $POSTGRES_USER" | postgres --single postgres
exec postgres -h 127.0.0.1 -p 5432 -k /run/postgresql
"""
_WEED_PORTS = ("master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc")


class Pods:
    def __init__(self, cluster, folder):
        self.cluster, self.folder = cluster, folder
        services = {each["metadata"]["name"]: each["spec"]["ports"][0] for each in cluster.get("services")["items"]}
        self._ports = {str(service["port"]): free_port() for service in services.values()}
        self.address = {name: f"http://127.0.0.1:{self._ports[str(each['port'])]}" for name, each in services.items()}
        names = " ".join(f"{name} {name}.radloom.svc" for name in services)
        (folder / "hosts").write_text(f"127.0.0.1 localhost {names}\n")

    def here(self, text):
        text = re.sub(rf"\b({'|'.join(self._ports)})\b", lambda port: str(self._ports[port[0]]), text)
        return text.replace("0.0.0.0", "127.0.0.1")

    def container(self, volumes, variables):
        variables = {key: self.here(value) for key, value in variables.items()} | {"AWS_EC2_METADATA_DISABLED": "true"}
        return image.container(volumes | {"/etc/hosts": self.folder / "hosts"}, variables)

    def finish(self, job):
        with self._workload(job) as (_, command):
            output(*command)

    @contextmanager
    def serving(self, workload):
        """From the time when its readiness probe passes."""
        name = workload.partition("/")[2]
        with self._workload(workload) as (container, command):
            probe = container["readinessProbe"]

            def ready():
                if "exec" in probe:
                    return run(*map(self.here, probe["exec"]["command"])).returncode == 0
                with suppress(OSError), urllib.request.urlopen(self.address[name] + probe["httpGet"]["path"], None, 5):
                    return True

            with running(command, self.folder / f"{name}.log", ready):
                yield

    @contextmanager
    def _workload(self, workload):
        pod = self.cluster.get(workload)["spec"]["template"]["spec"]
        (container,) = pod["containers"]
        volumes, variables = self._volumes(pod, self.folder / workload), self._variables(container)
        command = container.get("command", []) + container.get("args", [])
        if container["image"] != image.TAG:
            volumes[TOOLS], variables["PATH"] = TOOLS, f"{TOOLS}/bin:/usr/bin"
        if container["name"] == "postgres":
            command = ["bash", "-ec", _POSTGRES]
        if container["name"] == "seaweedfs":
            command += [f"-{flag}={free_port()}" for flag in (*_WEED_PORTS, "s3.port.grpc")]
        with self.container(volumes, variables) as inside:
            yield container, [*inside, *map(self.here, command)]

    def _variables(self, container):
        variables = {}
        for source in container.get("envFrom", ()):
            variables |= self.cluster.secret(source["secretRef"]["name"])
        for each in container.get("env", ()):
            secret = each.get("valueFrom", {}).get("secretKeyRef")
            variables[each["name"]] = self.cluster.secret(secret["name"])[secret["key"]] if secret else each["value"]
        return variables

    def _volumes(self, pod, folder):
        for volume in pod["volumes"]:
            if "configMap" in volume:
                for name, text in self.cluster.get("configmap", volume["configMap"]["name"])["data"].items():
                    (image.writable(folder / volume["name"]) / name).write_text(self.here(text))
        mounts = pod["containers"][0]["volumeMounts"]
        return {mount["mountPath"]: image.writable(folder / mount["name"]) for mount in mounts}
