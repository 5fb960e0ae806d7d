"""docker/, k8s/ and their page agree with the code. `make integration` runs them."""

import re
from pathlib import Path

import yaml
from kfp.dsl.constants import DISABLE_ARTIFACT_PREVIEWS_FLAG

from radloom.params.kubeflow import Gpu, Kubeflow
from radloom.params.study import Tracking
from radloom.runtime.stamp import shipped

ROOT = Path(__file__).parents[1]
CLUSTER = Kubeflow()
DOCKERFILE, SECRETS = ((ROOT / name).read_text() for name in ("docker/Dockerfile", "k8s/secrets.sh"))
MANIFESTS = [each for file in ROOT.glob("k8s/**/*.yaml") for each in yaml.safe_load_all(file.read_text())]
PIPELINE, PLATFORM = yaml.safe_load_all(shipped("pipelines/study.yaml"))


def found(key, tree):
    """Every value of `key`, at any depth."""
    if isinstance(tree, dict):
        return [tree[key]] if key in tree else found(key, list(tree.values()))
    return [value for branch in tree for value in found(key, branch)] if isinstance(tree, list) else []


def of_kind(kind):
    return {each["metadata"]["name"]: each for each in MANIFESTS if "kind" in each and each["kind"] == kind}


def made_secrets():
    """Name -> key -> value, as k8s/secrets.sh writes them."""
    calls = re.findall(r"^secret \S+ (\S+) (.*)", SECRETS.replace("\\\n", ""), re.MULTILINE)
    return {name: dict(re.findall(r'(\w+)=([^"\s]+)', pairs)) for name, pairs in calls}


def test_names_are_the_parameters_defaults():
    assert list(of_kind("ServiceAccount")) == [CLUSTER.service_account]
    assert list(of_kind("PersistentVolumeClaim")) == [CLUSTER.volume]
    assert of_kind("ResourceQuota")["radloom-gpus"]["spec"]["hard"] == {
        f"requests.{Gpu().accelerator}": str(Gpu().quota)
    }
    assert {image for image in found("image", MANIFESTS) if "radloom" in image} == {CLUSTER.image}
    assert re.findall(r" -t (\S+)", DOCKERFILE) == [CLUSTER.image, Gpu().image]
    (serving,) = found("args", of_kind("Deployment")["serving"])
    assert serving[2].startswith(f"models:/{Tracking().registered_name}/")


def test_the_server_has_a_token_and_a_pinned_version():
    deployment = of_kind("Deployment")["serving"]
    (arguments,) = found("args", deployment)
    assert re.match(r"radloom serve models:/\w+/\d+ ", " ".join(arguments))
    assert "RADLOOM_TOKEN" in found("key", deployment)


def test_every_pod_runs_as_the_images_user():
    (ids,) = re.findall(r"^USER (\d+):(\d+)$", DOCKERFILE, re.MULTILINE)
    for tree in (MANIFESTS, PLATFORM):
        assert set(zip(map(str, found("runAsUser", tree)), map(str, found("runAsGroup", tree)), strict=True)) == {ids}


def test_no_step_copies_rows_of_patients_into_a_preview():
    assert {DISABLE_ARTIFACT_PREVIEWS_FLAG in arguments for arguments in found("args", PIPELINE)} == {True}


def test_the_pipelines_pods_may_reach_mlflow():
    admitted = found("matchLabels", of_kind("NetworkPolicy")["mlflow"]["spec"]["ingress"])
    assert {metadata["labels"] in admitted for metadata in found("podMetadata", PLATFORM)} == {True}
    host = made_secrets()[CLUSTER.mlflow_secret]["MLFLOW_TRACKING_URI"].removeprefix("http://")
    (arguments,) = found("args", of_kind("Deployment")["mlflow"])
    assert host in dict(word.split("=") for word in arguments if "=" in word)["--allowed-hosts"].split(",")


def test_every_secret_that_is_needed_is_made():
    made = made_secrets()
    assert {reference["name"] for reference in found("secretRef", MANIFESTS)} <= made.keys()
    for reference in found("secretKeyRef", MANIFESTS):
        assert reference["key"] in made[reference["name"]]
    (needed,) = (each for secrets in found("secretAsEnv", PLATFORM) for each in secrets if not each.get("optional"))
    assert sorted(found("secretKey", needed)) == sorted(made[needed["secretName"]])


def test_no_secret_is_committed():
    assert not of_kind("Secret")
    assert not found("secretGenerator", MANIFESTS)
    written = [(each["name"], each.get("value")) for variables in found("env", MANIFESTS) for each in variables]
    written += [pair for secret in made_secrets().values() for pair in secret.items()]
    assert {value for name, value in written if re.search("PASSWORD|KEY|TOKEN", name)} == {
        None,
        "$(random)",
        "$password",
    }
    for file in filter(Path.is_file, [*ROOT.glob("k8s/**/*"), ROOT / "docker/Dockerfile"]):
        assert not re.search(r"://[^/\s]+:[^/\s]+@|admin_password", file.read_text()), file
