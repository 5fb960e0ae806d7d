"""From a cohort on S3 to a served champion, on the servers of k8s/."""

import json
from contextlib import chdir
from pathlib import Path

import boto3
import image
import numpy as np
import pandas as pd
import pytest
import requests
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from pods import Pods
from processes import output
from servers import free_port
from shell import commit, shell
from synthetic import write_cohort

from radloom.kubeflow.cohort import SECRET_VARIABLES

PARAMETERS = """
data: {root: data, manifest: data/manifest.csv, regions: {whole: [1, 2]}}
extract: {preset: {t1: ct, t2: mri}}
cv: {folds: 3, repeats: 2}
search: {epochs: 15}
models: {logistic: {}, autoencoder_mlp: {}}
kubeflow: {repository: /git/study, case_shards: 2, split_shards: 1}
"""


@pytest.fixture(scope="module")
def pods(built, cluster, tmp_path_factory):
    pods = Pods(cluster, tmp_path_factory.mktemp("pods"))
    with pods.serving("statefulset/postgres"), pods.serving("statefulset/store"), pods.serving("deployment/mlflow"):
        for _ in range(2):  # every `kubectl apply` runs it
            pods.finish("job/setup")
        yield pods


@pytest.fixture(scope="module")
def s3(pods):
    """The variables that reach the store, which this process then has too."""
    variables = pods.cluster.secret("radloom-store") | {"AWS_ENDPOINT_URL": pods.address["store"]}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (variables | {"AWS_EC2_METADATA_DISABLED": "true"}).items():
            patch.setenv(name, value)
        yield variables


@pytest.fixture(scope="module")
def study(s3, tmp_path_factory):
    """A repository whose cohort is pushed to S3."""
    boto3.client("s3").create_bucket(Bucket="cohorts")
    with chdir(tmp_path_factory.mktemp("study")):
        write_cohort("data")
        shell("radloom init --set data.manifest=data/manifest.csv && dvc remote add -d store s3://cohorts/dvc")
        Path("params.yaml").write_text(PARAMETERS)
        shell("dvc add data && dvc push data.dvc")
        commit()
        return Path.cwd()


@pytest.fixture(scope="module")
def results(pods, s3, study, tmp_path_factory):
    """Of the whole compiled graph, run in the image with the pipeline's two secrets and no copy of the cohort."""
    folder = tmp_path_factory.mktemp("run")
    shell(f"git clone -q '{study}' '{folder}/git/study'")
    variables = pods.cluster.secret("radloom-mlflow", "kubeflow") | {SECRET_VARIABLES[key]: s3[key] for key in s3}
    # Those of Kubeflow's own store, which must not be taken for the cohort's.
    variables |= dict.fromkeys(s3, "other") | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}"}
    with pods.container({f"/{name}": image.writable(folder / name) for name in ("git", "tmp")}, variables) as inside:
        output(*inside, "radloom", "submit", "--local", "--jobs=1", "--params=/git/study/params.yaml")
    return folder / "tmp/results"


@pytest.fixture
def log_in(pods, radloom, monkeypatch):
    """As through `kubectl port-forward`."""

    def log_in(user, password=None):
        password = password or pods.cluster.secret("radloom-accounts")[f"{user.upper()}_PASSWORD"]
        for name, value in {"URI": pods.address["mlflow"], "USERNAME": user, "PASSWORD": password}.items():
            monkeypatch.setenv(f"MLFLOW_TRACKING_{name}", value)
        return MlflowClient(pods.address["mlflow"])

    return log_in


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in Path(folder).rglob("*.*")}


def test_dvc_pulls_what_it_pushed_and_the_store_wants_a_key(pods, study):
    shell(f"git clone -q '{study}' clone && cd clone && dvc pull data.dvc")
    assert contents("clone/data") == contents(study / "data") != {}
    assert requests.get(f"{pods.address['store']}/cohorts").status_code == 403


def test_the_pipeline_extracts_from_the_remote_and_logs_the_study(radloom, study, results, log_in):
    radloom("extract", f"--params={study}/params.yaml")
    ours, theirs = (pd.read_parquet(folder / "features.parquet") for folder in (Path("results"), results))
    pd.testing.assert_frame_equal(ours, theirs, rtol=1e-9, atol=1e-12)

    client, receipt = log_in("promoter"), json.loads((results / "register.json").read_text())
    assert len(client.search_runs([client.get_experiment_by_name("radloom").experiment_id])) == 3
    assert client.get_model_version_by_alias("radloom", "challenger").tags["model"] in receipt["versions"]
    stored = [each["Key"] for each in boto3.client("s3").list_objects_v2(Bucket="mlflow")["Contents"]]
    assert any(key.endswith(f"{receipt['run_id']}/artifacts/report.html") for key in stored)


def test_the_champion_is_promoted_rolled_back_predicted_from_and_served(radloom, pods, study, results, log_in):
    client, versions = log_in("promoter"), json.loads((results / "register.json").read_text())["versions"]
    radloom("promote", f"--version={versions['logistic']}", "--override=the cohort is too small")
    radloom("promote", f"--version={versions['autoencoder_mlp']}", "--override=to go back from")
    assert client.get_model_version_by_alias("radloom", "champion").tags["model"] == "autoencoder_mlp"
    radloom("promote", "--rollback")

    radloom("predict", results / "models/logistic/bundle", results / "features.parquet", "--out=bundle.csv")
    log_in("serving")
    radloom("predict", "models:/radloom@champion", study / "data/manifest.csv", "--out=registry.csv")
    # The version is pinned as docs/kubeflow.md has it, and the alias then moves on.
    pinned = str(versions["logistic"])
    change = [
        {"op": "replace", "path": "/spec/template/spec/containers/0/args/2", "value": f"models:/radloom/{pinned}"}
    ]
    pods.cluster.kubectl("--namespace=radloom", "patch", "deployment/serving", "--type=json", "-p", json.dumps(change))
    client = log_in("promoter")
    client.set_registered_model_alias("radloom", "champion", str(versions["autoencoder_mlp"]))
    token = {"Authorization": f"Bearer {pods.cluster.secret('radloom-serving')['RADLOOM_TOKEN']}"}
    with pods.serving("deployment/serving"):
        url, answers = f"{pods.address['serving']}/predict", []
        for case in pd.read_csv(study / "data/manifest.csv").to_dict("records"):
            files = {name: (study / "data" / case[name]).read_bytes() for name in ("image_t1", "image_t2", "mask")}
            answers.append(requests.post(url, {"id": case["id"]}, files=files, headers=token).json())
        assert requests.post(url, {"id": "c00"}, files=files).status_code == 401
    client.set_registered_model_alias("radloom", "champion", pinned)
    served = pd.DataFrame(answers)
    assert set(served["model_version"]) == {pinned}
    for found in (pd.read_csv("registry.csv"), served):
        np.testing.assert_allclose(found["p_sick"], pd.read_csv("bundle.csv")["p_sick"], rtol=0, atol=1e-9)


def test_each_account_has_only_its_permissions(radloom, results, log_in):
    with pytest.raises(MlflowException, match="403"):
        log_in("serving").set_registered_model_alias("radloom", "champion", "1")
    with pytest.raises(MlflowException, match="403"):
        log_in("pipeline").delete_registered_model("radloom")
    log_in("promoter")
    assert "403" in radloom("register", f"--out={results}", tracking__predictions="true", status=2)


def test_a_model_of_another_name_needs_no_administrator(radloom, results, log_in):
    names = {"tracking__experiment": "gliomas", "tracking__model": "gliomas"}
    shell(f"cp -r '{results}' results")
    log_in("pipeline")
    radloom("register", **names)
    log_in("promoter")
    assert "gliomas version" in radloom("promote", "--override=the cohort is too small", **names)


def test_a_wrong_password_is_refused_and_not_printed(radloom, pods, log_in):
    log_in("promoter", "not-the-password")
    said = radloom("promote", status=2)
    assert "401" in said
    assert "not-the-password" not in said + (pods.folder / "mlflow.log").read_text()


def test_mlflow_answers_only_to_its_own_names(pods):
    def status(host):
        return requests.get(pods.address["mlflow"], headers={"Host": pods.here(host)}).status_code

    assert (status("mlflow.radloom.svc:5000"), status("other.test:5000")) == (401, 403)
