"""Kubernetes' control plane on loopback. It has no kubelet, so it admits and places pods, and starts none."""

import base64
import json
import os
import secrets
from contextlib import ExitStack, contextmanager

from processes import output, run, running
from servers import free_port


class Cluster:
    def __init__(self, folder, port):
        self.port, self.certificate = port, folder / "apiserver.crt"
        self.environment = os.environ | {"KUBECONFIG": f"{folder}/kubeconfig", "KUBECACHEDIR": f"{folder}/cache"}

    def kubectl(self, *arguments, **options):
        return output("kubectl", *arguments, env=self.environment, **options)

    def attempt(self, *arguments, **options):
        return run("kubectl", *arguments, env=self.environment, **options)

    def get(self, *what, namespace="radloom"):
        return json.loads(self.kubectl("get", *what, "--namespace", namespace, "--output=json"))

    def create(self, manifest):
        self.kubectl("create", "--validate=strict", "--filename=-", input=json.dumps(manifest))

    def secret(self, name, namespace="radloom"):
        data = self.get("secret", name, namespace=namespace)["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}


@contextmanager
def control_plane(folder):
    token, port = secrets.token_hex(), free_port()
    cluster = Cluster(folder, port)
    clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    output("openssl", "genrsa", "-out", key := folder / "accounts.key", 2048)
    server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(cluster.certificate)}
    kubeconfig = {
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "kubeconfig").write_text(json.dumps({"apiVersion": "v1", "kind": "Config"} | kubeconfig))

    etcd = {
        "data-dir": folder / "etcd",
        "listen-client-urls": clients,
        "advertise-client-urls": clients,
        "listen-peer-urls": peers,
        "initial-advertise-peer-urls": peers,
        "initial-cluster": f"default={peers}",
    }
    api = {
        "etcd-servers": clients,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "secure-port": port,
        "cert-dir": folder,
        "token-auth-file": folder / "tokens.csv",
        "authorization-mode": "RBAC",
        "allow-privileged": "true",  # as on most clusters, so that it is Pod Security that refuses
        "service-account-issuer": server["server"],
        "service-account-key-file": key,
        "service-account-signing-key-file": key,
        "service-cluster-ip-range": "10.0.0.0/24",
        "endpoint-reconciler-type": "none",
        "disable-admission-plugins": "ServiceAccount,TaintNodesByCondition",  # they wait for controllers
    }
    scheduler = {"kubeconfig": folder / "kubeconfig", "secure-port": 0, "leader-elect": "false"}
    with ExitStack() as stack:

        def start(program, flags, *ready):
            command = [program, *(f"--{flag}={value}" for flag, value in flags.items())]
            stack.enter_context(running(command, folder / f"{program}.log", *ready))

        start("etcd", etcd)
        start("kube-apiserver", api, lambda: cluster.attempt("get", "--raw=/readyz").returncode == 0)
        start("kube-scheduler", scheduler)
        yield cluster
