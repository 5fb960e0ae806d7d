"""The `kubeflow` section of the parameters. Its defaults are those of pipelines/study.yaml and of k8s/."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveInt, field_validator

from radloom.schema import Schema, Text, as_switch

Name = Annotated[str, Field(pattern=r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$")]  # of a Kubernetes object
Quantity = Annotated[str, Field(pattern=r"^\d+(\.\d+)?(m|[kMGT]|[KMGT]i)?$")]


class Toleration(Schema):
    key: str
    operator: Literal["Exists", "Equal"] = "Equal"
    value: Text | None = None
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None


class Gpu(Schema):
    image: str = "radloom:cuda"
    """Of the pods that train networks."""
    accelerator: str = "nvidia.com/gpu"
    """Each such pod asks for one."""
    node_selector: dict[str, Text] = Field({"radloom/pool": "gpu"})
    tolerations: tuple[Toleration, ...] = (Toleration(key="nvidia.com/gpu", operator="Exists", effect="NoSchedule"),)
    """As Kubernetes has them."""

    @field_validator("node_selector", mode="before")
    @classmethod
    def _as_kubernetes_spells_booleans(cls, labels: Any) -> Any:
        if not isinstance(labels, dict):
            return labels
        return {key: str(value).lower() if isinstance(value, bool) else value for key, value in labels.items()}


class Kubeflow(Schema):
    """See [Kubeflow](kubeflow.md)."""

    host: str | None = None
    """Kubeflow Pipelines' address."""
    namespace: Name | None = None
    """Your profile, where there are several users."""
    experiment: str = Field("radloom", min_length=1)
    """In Kubeflow. MLflow's is `tracking.experiment`."""
    service_account: Name = "radloom-pipeline"

    image: str = "radloom:cpu"
    gpu: Annotated[Gpu | None, BeforeValidator(as_switch)] = Gpu()
    """`false` trains networks on CPUs."""
    cores: PositiveInt = 4
    """The request and the limit of a working pod."""
    memory: Quantity = "8Gi"
    """Likewise."""
    case_shards: PositiveInt = 4
    """Pods that extract."""
    split_shards: PositiveInt = 2
    """Pods that search, and that train each model."""
    retries: int = Field(2, ge=0)
    """Of each step."""

    volume: Name = "radloom-cohort"
    """The claim that holds the study."""
    repository: str | None = None
    """The study's git repository, in place of the volume."""
    revision: str | None = Field(None, pattern=r"^[^-]")
    """Unset: the local `HEAD`."""
    folder: str | None = None
    """Unset: the volume's root, or the study's place in its repository."""

    mlflow_secret: Name = "radloom-mlflow"
    """Holds `MLFLOW_TRACKING_URI`, `_USERNAME` and `_PASSWORD`."""
    cohort_secret: Name = "radloom-cohort"
    """Holds the logins of the repository and the DVC remote. It need not exist."""
