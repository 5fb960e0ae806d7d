"""The Siamese classifier of Mahajan et al. 2020: it learns whether two cases share a class."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.cluster import KMeans
from sklearn.utils.class_weight import compute_sample_weight

from radloom.inference.dense import forward
from radloom.inference.preparation import Imputation, Scaling
from radloom.inference.similarity import Similarity, Twin
from radloom.models.base import Classifier, ClassWeight, Dataset, Fitting, generator, hold_out, patients_of
from radloom.models.network import Objective, Optimiser, Task, random_layers
from radloom.models.selection import f_test

if TYPE_CHECKING:
    from radloom.models.pairs import PairLoss

BRANCH, HEAD = (512, 256, 128, 64, 32), (64, 32, 16, 8, 1)

PAPER_RECIPE: dict[str, Any] = {
    "networks": 1,
    "epochs": 300,
    "batch_size": 256,
    "learning_rate": 2e-4,
    "weight_decay": 1e-4,
    "validation_fraction": 0.2,
    "weigh_features": False,
    "references": None,
    "balance_pairs": False,
    "scaling": "zscore",
}


class SiameseClassifier(Classifier):
    """A case gets the class whose training cases it is most similar to, on average.

    A shared branch encodes both cases, and a head on [a, b, (a - b)^2] gives their similarity. Each step takes all
    pairs within a block of `batch_size` rows. `SiameseClassifier(**PAPER_RECIPE)` trains as the paper does.

    `references` is the most that a class is compared through: a larger class gives its k-means centroids.
    `weigh_features` scales each input by the root of its F statistic, a soft selection. `balance_pairs` makes the
    classes count alike in training, and `class_weight` sets their prior in prediction.
    """

    def __init__(
        self,
        *,
        loss: "PairLoss" = "cross_entropy",
        hadamard: bool = False,
        negative_mining: bool = False,
        networks: int = 4,
        epochs: int = 20,
        batch_size: int = 32,
        learning_rate: float = 1e-3,
        weight_decay: float = 1e-4,
        validation_fraction: float = 0.0,
        weigh_features: bool = True,
        balance_pairs: bool = True,
        references: int | None = 64,
        class_weight: ClassWeight = "balanced",
        scaling: Scaling = "robust",
        imputation: Imputation = "mean",
        device: str = "auto",
        random_state: int | None = 0,
    ):
        self.loss = loss
        self.hadamard = hadamard
        self.negative_mining = negative_mining
        self.networks = networks
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.validation_fraction = validation_fraction
        self.weigh_features = weigh_features
        self.balance_pairs = balance_pairs
        self.references = references
        self.class_weight = class_weight
        self.scaling = scaling
        self.imputation = imputation
        self.device = device
        self.random_state = random_state

    def most_similar(self, X: ArrayLike, count: int = 3) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the numbers of the `count` training rows that the first network finds most similar, and how."""
        inputs = self.preparation_.transform(self._checked(X)) * self.feature_weights_
        similarities = self.networks_[0].similarities(inputs, self.training_codes_)
        nearest = np.argsort(-similarities, axis=1, kind="stable")[:, :count]
        return nearest, np.take_along_axis(similarities, nearest, axis=1)

    def _fit(self, data: Dataset) -> Fitting:
        if self.loss not in ("cross_entropy", "contrastive", "triplet"):
            raise ValueError(f"loss must be cross_entropy, contrastive or triplet; got {self.loss!r}.")
        inputs, labels, weights = self._prepare(data)
        self.feature_weights_ = _feature_weights(inputs, labels) if self.weigh_features else np.ones(1, np.float32)
        inputs, rng = inputs * self.feature_weights_, generator(self.random_state)
        prior = np.bincount(labels, weights)
        patients = patients_of(data, len(inputs))
        weights = compute_sample_weight("balanced" if self.balance_pairs else None, labels)
        trained = yield [self._task(inputs, labels, weights, patients, rng) for _ in range(self.networks)]

        parts = [(layers[: len(BRANCH)], layers[len(BRANCH) :]) for layers, _ in trained]
        codes = [forward(branch, inputs) for branch, _ in parts]
        self.networks_ = [
            Twin(*part, self.hadamard, *self._references(own, labels)) for part, own in zip(parts, codes, strict=True)
        ]
        self.training_codes_ = codes[0]
        self.form_ = Similarity(self.feature_weights_, self.networks_, prior)

    def _task(
        self,
        inputs: np.ndarray,
        labels: np.ndarray,
        weights: np.ndarray,
        patients: np.ndarray,
        rng: np.random.Generator,
    ) -> Task:
        from radloom.models.pairs import DistanceObjective, HeadObjective

        classes, width = len(self.classes_), inputs.shape[1]
        layers = random_layers([width, *BRANCH], rng)
        objective: Objective = DistanceObjective(classes, self.loss == "triplet", self.negative_mining)
        if self.loss == "cross_entropy":
            objective = HeadObjective(len(BRANCH), classes, self.hadamard, self.negative_mining)
            layers += random_layers([BRANCH[-1] * (4 if self.hadamard else 3), *HEAD], rng)
        held_out = hold_out(patients, labels, self.validation_fraction, rng)
        rows = len(inputs) - len(held_out)
        blocks = -(-rows // self.batch_size)
        return Task(
            layers=layers,
            objective=objective,
            # Even blocks: a short last one would be all noise.
            optimiser=Optimiser("adam", self.learning_rate, self.weight_decay, -(-rows // blocks)),
            inputs=inputs,
            targets=np.eye(classes)[labels],
            weights=weights[:, None],
            epochs=self.epochs,
            seed=int(rng.integers(2**31)),
            held_out=held_out,
            patience=self.epochs,
        )

    def _references(self, codes: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        references, shares = [], []
        for label, of_class in enumerate(np.eye(len(self.classes_))):
            members, counts = np.unique(codes[labels == label], axis=0, return_counts=True)
            if self.references and len(members) > self.references and np.isfinite(members).all():
                clusters = KMeans(self.references, n_init=1, random_state=0).fit(members, sample_weight=counts)
                members, counts = clusters.cluster_centers_, np.bincount(clusters.labels_, counts, self.references)
            references.append(members)
            shares.append(np.outer(counts / counts.sum(), of_class))
        return np.vstack(references), np.vstack(shares)


def _feature_weights(inputs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    statistics, _ = f_test(inputs, labels)
    statistics = np.minimum(statistics, len(inputs))  # one near-perfect feature must not silence the rest
    return np.sqrt(statistics / (statistics.mean() or 1)).astype(np.float32)
