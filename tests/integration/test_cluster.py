"""k8s/ and the compiled pipeline, before Kubernetes' own API server and scheduler."""

import json
import shutil
from pathlib import Path

import pytest
import yaml
from processes import ROOT, output, until

from radloom.params.kubeflow import Kubeflow
from radloom.runtime.stamp import shipped

# Pod Security only warns of a template, and refuses the pod that is made from it later.
STRICT = ["--dry-run=server", "--validate=strict", "--warnings-as-errors"]


@pytest.mark.parametrize("overlay", sorted(ROOT.glob("k8s/overlays/*")), ids=lambda overlay: overlay.name)
def test_an_overlay_is_accepted(cluster, overlay):
    assert "deployment.apps/serving" in cluster.kubectl("apply", *STRICT, "--kustomize", overlay)


@pytest.mark.parametrize("share", [False, True])
def test_the_options_reach_every_pod_and_claim(cluster, share):
    shutil.copytree(ROOT / "k8s", "k8s")
    overlay = Path("k8s/overlays/gpu/kustomization.yaml")
    options = [
        f"../../options/{name}" for name in ["private-registry", "storage-classes", *["read-only-share"] * share]
    ]
    overlay.write_text(overlay.read_text().replace("components: []", f"components: {options}"))
    built = output("kubectl", "kustomize", overlay.parent, env=cluster.environment)
    made = {}
    for each in yaml.safe_load_all(built):
        if each["kind"] != "Namespace":
            each["metadata"]["name"] += "-new"  # the class of a claim that exists cannot change
            answer = cluster.kubectl("create", *STRICT, "--filename=-", "--output=json", input=json.dumps(each))
            made.setdefault(each["kind"], []).append(json.loads(answer))

    pods = [each["spec"]["template"]["spec"] for kind in ("Deployment", "StatefulSet", "Job") for each in made[kind]]
    assert [each["imagePullSecrets"] for each in pods + made["ServiceAccount"]] == [[{"name": "radloom-registry"}]] * 6
    claims = [each["spec"]["volumeClaimTemplates"][0] for each in made["StatefulSet"]] + made["PersistentVolumeClaim"]
    classes = [claim["spec"]["storageClassName"] for claim in claims]
    assert classes == ["encrypted-disk", "encrypted-disk", "" if share else "encrypted-share"]
    if share:
        (volume,) = made["PersistentVolume"]
        assert volume["spec"]["nfs"]["readOnly"]
        assert volume["metadata"]["name"] == claims[-1]["spec"]["volumeName"] + "-new"
        assert volume["spec"]["accessModes"] == claims[-1]["spec"]["accessModes"] == ["ReadOnlyMany"]


@pytest.mark.parametrize(
    ("written", "error", "message"),
    [
        ("readinessProbe", "readynessProbe", "readynessProbe"),
        ("allowPrivilegeEscalation: false", "privileged: true", 'violate PodSecurity "restricted'),
    ],
)
def test_a_faulty_overlay_is_refused(cluster, written, error, message):
    manifests = output("kubectl", "kustomize", ROOT / "k8s/overlays/cpu", env=cluster.environment)
    done = cluster.attempt("apply", *STRICT, "--filename=-", input=manifests.replace(written, error))
    assert done.returncode
    assert message in done.stderr


def test_every_template_makes_a_pod_and_a_privileged_one_does_not(cluster):
    def attempt(spec):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod", "namespace": "radloom"}, "spec": spec}
        return cluster.attempt("create", "--dry-run=server", "--filename=-", input=json.dumps(pod))

    workloads = cluster.get("deployments,statefulsets,jobs")["items"]
    assert len(workloads) == 5
    for workload in workloads:
        spec = workload["spec"]["template"]["spec"]
        for claim in workload["spec"].get("volumeClaimTemplates", ()):
            spec["volumes"].append({"name": claim["metadata"]["name"], "persistentVolumeClaim": {"claimName": "c"}})
        assert attempt(spec).stderr == ""
        spec["containers"][0]["securityContext"] = {"privileged": True}
        assert "forbidden: violates PodSecurity" in attempt(spec).stderr


def test_secrets_are_kept_when_the_script_runs_again(cluster):
    before = cluster.secret("radloom-accounts")
    output(ROOT / "k8s/secrets.sh", "default", env=cluster.environment)
    assert cluster.secret("radloom-accounts") == before
    assert cluster.secret("radloom-mlflow", "default")["MLFLOW_TRACKING_PASSWORD"] == before["PIPELINE_PASSWORD"]
    assert len(set(before.values())) == 3


@pytest.mark.parametrize(
    ("namespace", "action", "answer"),
    [
        ("kubeflow", "get configmaps/kfp-launcher", "yes"),
        ("kubeflow", "get secrets/mlpipeline-minio-artifact", "yes"),
        ("kubeflow", "get secrets/mysql-secret", "no"),
        ("kubeflow", "create pods", "no"),
        ("radloom", "get secrets/radloom-server", "no"),
    ],
)
def test_the_pipelines_account_may_do_little(cluster, namespace, action, answer):
    account = f"--as=system:serviceaccount:kubeflow:{Kubeflow().service_account}"
    assert cluster.attempt("auth", "can-i", *action.split(), account, "-n", namespace).stdout.strip() == answer


def test_training_goes_to_the_gpu_pool_and_nothing_else_does(cluster):
    def add_node(name, labels, taints):
        room = {"cpu": "64", "memory": "256Gi", "pods": "10", "nvidia.com/gpu": "1"}
        node = {"metadata": {"name": name, "labels": labels}, "spec": {"taints": taints}}
        cluster.create({"apiVersion": "v1", "kind": "Node", "status": {"capacity": room}} | node)

    def placed(step, name):
        """Its node, or why it has none."""
        metadata = {"name": name, "namespace": "kubeflow"}
        cluster.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod_of(step)})
        until(lambda: cluster.get("pod", name, namespace="kubeflow")["status"].get("conditions"))
        pod = cluster.get("pod", name, namespace="kubeflow")
        return pod["spec"].get("nodeName") or pod["status"]["conditions"][0]["message"]

    add_node("pool", {"radloom/pool": "gpu"}, [{"key": "nvidia.com/gpu", "value": "present", "effect": "NoSchedule"}])
    assert "untolerated taint" in placed("train-others", "forest")
    add_node("elsewhere", {}, [])
    assert placed("train-others", "logistic") == "elsewhere"
    assert placed("train-networks", "siamese") == "pool"
    waiting = placed("train-networks", "mlp")  # the pool's one GPU is taken, and the other is not ours
    assert "Insufficient nvidia.com/gpu" in waiting
    assert "node affinity/selector" in waiting


def pod_of(step):
    """What Kubeflow's driver makes of a step's compiled settings, without its volumes and secrets."""
    pipeline, platform = yaml.safe_load_all(shipped("pipelines/study.yaml"))
    container = pipeline["deploymentSpec"]["executors"][f"exec-{step}"]["container"]
    settings = platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"][f"exec-{step}"]
    asked = container["resources"]
    limits = {"cpu": asked["resourceCpuLimit"], "memory": asked["resourceMemoryLimit"]}
    if accelerator := asked.get("accelerator"):
        limits[accelerator["resourceType"]] = accelerator["resourceCount"]
    variables = [
        {"name": each["name"], "valueFrom": {"fieldRef": {"fieldPath": each["fieldPath"]}}}
        for each in settings["fieldPathAsEnv"]
    ]
    return {
        "containers": [
            {"name": "main", "image": container["image"], "env": variables, "resources": {"limits": limits}}
        ],
        "activeDeadlineSeconds": int(settings["activeDeadlineSeconds"]),
        "nodeSelector": settings.get("nodeSelector", {}).get("labels"),
        "tolerations": settings.get("tolerations"),
    }
