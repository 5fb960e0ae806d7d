"""The `kubeflow` section of the parameters. Its defaults are those of pipelines/study.yaml and of k8s/."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveInt, field_validator

from radloom.options import Positive
from radloom.schema import Schema, Text, as_switch

Name = Annotated[str, Field(pattern=r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$")]  # of a Kubernetes object
Quantity = Annotated[str, Field(pattern=r"^\d+(\.\d+)?(m|[kMGT]|[KMGT]i)?$")]
Hours = Annotated[Positive, Field(le=24 * 365)]


class Toleration(Schema):
    key: str
    operator: Literal["Exists", "Equal"] = "Equal"
    value: Text | None = None
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None


class Gpu(Schema):
    image: str = "radloom:cuda"
    """The container image of the pods that train networks or compute deep features on a GPU."""
    accelerator: str = "nvidia.com/gpu"
    """The Kubernetes resource name of a GPU. Each pod that trains networks asks for one."""
    quota: PositiveInt = 4
    """The most GPUs that a run uses at once. Keep it within the GPU quota of the namespace."""
    node_selector: dict[str, Text] = Field({"radloom/pool": "gpu"})
    """The labels of the nodes with GPUs. Change it to the labels that your GPU pool has."""
    tolerations: tuple[Toleration, ...] = (Toleration(key="nvidia.com/gpu", operator="Exists", effect="NoSchedule"),)
    """The Kubernetes tolerations of the pods that train networks. They must match the taints of your GPU nodes."""

    @field_validator("node_selector", mode="before")
    @classmethod
    def _as_kubernetes_spells_booleans(cls, labels: Any) -> Any:
        if not isinstance(labels, dict):
            return labels
        return {key: str(value).lower() if isinstance(value, bool) else value for key, value in labels.items()}


class Kubeflow(Schema):
    """See [Kubeflow](kubeflow.md)."""

    host: str | None = None
    """The URL of Kubeflow Pipelines, to which `radloom submit` sends the run."""
    namespace: Name | None = None
    """The namespace of your Kubeflow profile. Set it on a cluster with several users."""
    experiment: str = Field("radloom", min_length=1)
    """The name of the Kubeflow experiment that holds the run. MLflow's experiment is `tracking.experiment`."""
    service_account: Name = "radloom-pipeline"
    """The Kubernetes service account that the pipeline's pods run as."""

    image: str = "radloom:cpu"
    """The container image of the pods that need no GPU. Set it to the image that you pushed to your registry."""
    pull_secrets: tuple[Name, ...] = ()
    """The Kubernetes secrets that hold the logins of a private container registry."""
    gpu: Annotated[Gpu | None, BeforeValidator(as_switch)] = Gpu()
    """The settings of the GPU pool, in the `gpu.*` keys. Write `false` to train networks on CPUs."""
    cores: PositiveInt = 4
    """The number of CPU cores of each working pod, as both its request and its limit."""
    memory: Quantity = "8Gi"
    """The memory of each working pod, as both its request and its limit, in Kubernetes' units. Raise it if pods run out
    of memory."""
    case_shards: PositiveInt = 4
    """The number of pods that extract features side by side. Raise it for a large cohort."""
    split_shards: PositiveInt = 2
    """The number of pods that share the cross-validation folds, in `search` and in training each model."""
    retries: int = Field(2, ge=0)
    """How often Kubeflow tries a step again that was killed or crashed. An error in the study is not retried."""
    parallel_pods: PositiveInt = 16
    """The most shards of one step that run at once on CPUs. Keep it within the quota of the namespace."""
    step_hours: Hours = 24
    """The time in hours after which one attempt at a step is stopped. Raise it, or the shards, for a large study."""
    run_hours: Hours = 168
    """The time in hours after which the whole run is stopped. It includes the time that pods wait for a node."""
    cache: bool = True
    """Whether steps with unchanged arguments reuse their earlier results. Write `false` if those have been deleted."""

    volume: Name = "radloom-cohort"
    """The persistent volume claim that holds the study's folder."""
    repository: str | None = None
    """The HTTPS address of the study's git repository. If it is set, pods fetch the data from the DVC remote and do not
    use the volume."""
    revision: str | None = Field(None, pattern=r"^[^-]")
    """The git revision of `kubeflow.repository` to run. Unset: the local `HEAD`."""
    folder: str | None = None
    """The study's folder within the volume or the repository. Unset: the volume's root, or the study's place in its
    repository."""

    mlflow_secret: Name = "radloom-mlflow"
    """The Kubernetes secret that holds `MLFLOW_TRACKING_URI`, `MLFLOW_TRACKING_USERNAME` and
    `MLFLOW_TRACKING_PASSWORD`."""
    cohort_secret: Name = "radloom-cohort"
    """The Kubernetes secret that holds the logins of a private repository and DVC remote. It need not exist."""
