"""The one way to fit: `fit_many` fits a list of estimators, and an estimator's `fit` is that with one member."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from radloom.models.network import Task, Trained
from radloom.models.preparation import Imputation, Preparation, Scaling

ClassWeight = Literal["balanced"] | Mapping[Any, float] | None
_ARRAYS = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


class Dataset(NamedTuple):
    """Training rows. NaN is a missing value."""

    X: ArrayLike
    y: ArrayLike | None = None
    patients: ArrayLike | None = None  # rows of one patient are held out together
    preparation: Preparation | None = None  # already fitted on these rows; else the estimator fits its own


class Estimator(BaseEstimator):
    """Prepares its input, then says which networks it needs and takes them back trained."""

    scaling: Scaling
    imputation: Imputation

    def fit(self, X: ArrayLike, y: ArrayLike | None = None, groups: ArrayLike | None = None) -> Self:
        """`groups` names the patient of each row."""
        fit_many([self], [Dataset(X, y, groups)], device=getattr(self, "device", "cpu"))
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _plan(self, data: Dataset) -> list[Task]:
        raise NotImplementedError

    def _adopt(self, trained: Iterator[Trained]) -> None:
        """Take one result for each task of `_plan`."""

    def _checked(self, X: ArrayLike, *, fitting: bool = False) -> np.ndarray:
        if not fitting:
            check_is_fitted(self)
        return validate_data(self, X, reset=fitting, **_ARRAYS)


class Classifier(ClassifierMixin, Estimator):
    class_weight: ClassWeight

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        X = self._checked(X)
        return self._probabilities(self.preparation_.transform(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _probabilities(self, prepared: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _prepare(self, data: Dataset) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The prepared inputs, the number of each row's class, and each row's weight."""
        X, y = validate_data(self, data.X, data.y, **_ARRAYS)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"A classifier needs two classes or more, and y has one class: {self.classes_[0]}.")
        self.preparation_ = data.preparation or Preparation.fit(X, self.scaling, self.imputation)
        if isinstance(self.class_weight, Mapping):
            weights = np.array([self.class_weight.get(name, 1.0) for name in self.classes_.tolist()])[labels]
        else:
            weights = compute_sample_weight(self.class_weight, labels)
        return self.preparation_.transform(X), labels, weights / weights.mean()


def fit_many(
    estimators: Sequence[Estimator],
    datasets: Sequence[Dataset],
    *,
    device: str = "auto",
    jobs: int = 1,
    progress: Callable[[float], object] = lambda _: None,
) -> None:
    """Fit each estimator on its dataset. All their networks train together; `progress` counts estimators."""
    tasks = [task for estimator, data in zip(estimators, datasets, strict=True) for task in estimator._plan(data)]
    if tasks:
        from radloom.models.engine import train

        trained = iter(train(tasks, device, jobs, lambda share: progress(share * len(estimators))))
        for estimator in estimators:
            estimator._adopt(trained)
    else:
        progress(len(estimators))


def generator(random_state: int | np.random.RandomState | None) -> np.random.Generator:
    return np.random.default_rng(check_random_state(random_state).randint(2**31))


def hold_out(patients: np.ndarray, strata: np.ndarray, fraction: float, rng: np.random.Generator) -> np.ndarray:
    """The rows of about `fraction` of the patients of each stratum. Every stratum keeps a patient for training."""
    _, first_rows, patient_of_row = np.unique(patients, return_index=True, return_inverse=True)
    chosen: list[int] = []
    for stratum in np.unique(strata[first_rows]):
        members = rng.permutation(np.flatnonzero(strata[first_rows] == stratum))
        chosen.extend(members[: min(int(np.ceil(fraction * len(members))), len(members) - 1)])
    return np.flatnonzero(np.isin(patient_of_row, chosen))


def patients_of(data: Dataset, rows: int) -> np.ndarray:
    return np.arange(rows) if data.patients is None else np.asarray(data.patients)
