"""The one way to fit: `fit_many` fits a list of estimators, and an estimator's `fit` is that with one member."""

from collections.abc import Generator, Mapping, Sequence
from itertools import islice
from typing import Any, Literal, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from radloom.errors import DivergenceError
from radloom.inference.preparation import Imputation, Preparation, Scaling
from radloom.inference.steps import Form, Sequential
from radloom.models.codes import Encoding
from radloom.models.network import Task, Trained

ClassWeight = Literal["balanced"] | Mapping[Any, float] | None
_ARRAYS = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


T = TypeVar("T")

# Work that needs networks: a generator that yields the tasks of its next step and is sent them back, trained.
Steps = Generator[list[Task], list[Trained], T]
Fitting = Steps[None]


class Dataset(NamedTuple):
    """Training rows. NaN is a missing value."""

    X: ArrayLike
    y: ArrayLike | None = None
    patients: ArrayLike | None = None  # rows of one patient are held out together
    # Label-free steps that are already fitted on these rows; without them an estimator fits its own.
    preparation: Preparation | None = None
    encoding: Encoding | None = None

    def rows(self, rows: np.ndarray) -> "Dataset":
        X, y, patients = (None if part is None else np.asarray(part)[rows] for part in self[:3])
        return self._replace(X=np.asarray(X), y=y, patients=patients)


class Estimator(BaseEstimator):
    def fit(self, X: ArrayLike, y: ArrayLike | None = None, groups: ArrayLike | None = None) -> Self:
        """`groups` names the patient of each row."""
        fit_many([self], [Dataset(X, y, groups)], device=getattr(self, "device", "cpu"))
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit(self, data: Dataset) -> Fitting | None:
        """A generator if it needs networks, and a plain method if not."""
        raise NotImplementedError

    def _checked(self, X: ArrayLike, *, fitting: bool = False) -> np.ndarray:
        if not fitting:
            check_is_fitted(self)
        return validate_data(self, X, reset=fitting, **_ARRAYS)


class Classifier(ClassifierMixin, Estimator):
    class_weight: ClassWeight
    scaling: Scaling
    imputation: Imputation
    form_: Form  # from prepared inputs to probabilities

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        X = self._checked(X)
        probabilities = self.frozen().transform(X)
        if not np.isfinite(probabilities).all():
            raise DivergenceError("A network's training diverged. Lower its learning_rate, or scale its inputs.")
        return probabilities

    def predict(self, X: ArrayLike) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def frozen(self) -> Form:
        """The fitted model as plain arrays, from features to probabilities."""
        return Sequential([self.preparation_, self.form_])

    def _labelled(self, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
        X, y = validate_data(self, data.X, data.y, **_ARRAYS)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        if len(self.classes_) < 2:
            raise ValueError(f"A classifier needs two classes or more, and y has one class: {self.classes_[0]}.")
        return X, y

    def _prepare(self, data: Dataset) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The prepared inputs, the number of each row's class, and each row's weight."""
        X, y = self._labelled(data)
        labels = np.searchsorted(self.classes_, y)
        self.preparation_ = data.preparation or Preparation.fit(X, self.scaling, self.imputation)
        if isinstance(self.class_weight, Mapping):
            weights = np.array([self.class_weight.get(name, 1.0) for name in self.classes_.tolist()])[labels]
        else:
            weights = compute_sample_weight(self.class_weight, labels)
        return self.preparation_.transform(X), labels, weights / weights.mean()


def fit_many(
    estimators: Sequence[BaseEstimator], datasets: Sequence[Dataset], *, device: str = "auto", jobs: int = 1
) -> None:
    """Fit each estimator on its dataset. At each step, the networks of all of them train together."""
    steps = together([fitting(*pair) for pair in zip(estimators, datasets, strict=True)])
    tasks = next(steps, None)
    while tasks:
        from radloom.models.engine import train  # models without networks never import torch

        trained = train(tasks, device, jobs)
        try:
            tasks = steps.send(trained)
        except StopIteration:
            return


def fitting(estimator: BaseEstimator, data: Dataset) -> Fitting:
    if not isinstance(estimator, Estimator):
        estimator.fit(data.X, data.y)
    elif (steps := estimator._fit(data)) is not None:
        yield from steps


def together(works: Sequence[Steps[T]]) -> Steps[list[T]]:
    """Advance all `works` side by side, asking for their tasks at once. Gives what each returns."""
    results: dict[int, T] = {}
    replies: dict[int, Any] = dict.fromkeys(range(len(works)))
    while replies:
        asked = {}
        for number, reply in replies.items():
            try:
                asked[number] = works[number].send(reply)
            except StopIteration as finished:
                results[number] = finished.value
        trained = iter((yield [task for tasks in asked.values() for task in tasks]) if asked else ())
        replies = {number: list(islice(trained, len(tasks))) for number, tasks in asked.items()}
    return [results[number] for number in range(len(works))]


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


def deal_folds(strata: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """A fold for each patient, dealt stratum by stratum. Unlike scikit-learn's splitters, it takes any sizes."""
    return np.argsort(np.lexsort((rng.random(len(strata)), strata))) % count


def patients_of(data: Dataset, rows: int) -> np.ndarray:
    return np.arange(rows) if data.patients is None else np.asarray(data.patients)
