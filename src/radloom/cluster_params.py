"""The `kubeflow` section of the parameters. Its defaults are those of pipelines/study.yaml and of k8s/."""

from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt, field_validator

from radloom.schema import Schema, Text

Name = Annotated[str, Field(pattern=r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$")]  # of a Kubernetes object
Quantity = Annotated[str, Field(pattern=r"^\d+(\.\d+)?(m|[kMGT]|[KMGT]i)?$")]


class Toleration(Schema):
    key: str
    operator: Literal["Exists", "Equal"] = "Equal"
    value: Text | None = None
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None


class Gpu(Schema):
    image: str = "radloom:cuda"
    accelerator: str = "nvidia.com/gpu"
    node_selector: dict[str, Text] = Field({"radloom/pool": "gpu"})
    tolerations: tuple[Toleration, ...] = (Toleration(key="nvidia.com/gpu", operator="Exists", effect="NoSchedule"),)

    @field_validator("node_selector", mode="before")
    @classmethod
    def _as_kubernetes_spells_booleans(cls, labels: Any) -> Any:
        if not isinstance(labels, dict):
            return labels
        return {key: str(value).lower() if isinstance(value, bool) else value for key, value in labels.items()}


class Kubeflow(Schema):
    host: str | None = None
    namespace: Name | None = None
    experiment: str = Field("radloom", min_length=1)
    service_account: Name = "radloom-pipeline"

    image: str = "radloom:cpu"
    gpu: Gpu | None = Gpu()
    cores: PositiveInt = 4
    memory: Quantity = "8Gi"
    case_shards: PositiveInt = 4
    split_shards: PositiveInt = 2
    retries: int = Field(2, ge=0)

    volume: Name = "radloom-cohort"
    repository: str | None = None
    revision: str | None = Field(None, pattern=r"^[^-]")
    folder: str | None = None

    mlflow_secret: Name = "radloom-mlflow"
    cohort_secret: Name = "radloom-cohort"

    @field_validator("gpu", mode="before")
    @classmethod
    def _gpu_as_switch(cls, gpu: Any) -> Any:
        return {"True": {}, "yes": {}, "False": None, "no": None, "none": None}.get(str(gpu), gpu)
