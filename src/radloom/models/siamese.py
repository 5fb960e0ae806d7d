"""The Siamese classifier of Mahajan et al. 2020: it learns whether two cases share a class."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.class_weight import compute_sample_weight

from radloom.inference.dense import forward
from radloom.inference.preparation import Imputation, Scaling
from radloom.inference.similarity import Similarity, Twin
from radloom.inference.steps import Logarithm, Sequential, Transform
from radloom.models.base import ClassWeight, Seed, Steps, generator, weights_within_classes
from radloom.models.calibration import CalibratedClassifier, Rows
from radloom.models.docstrings import with_shared_options
from radloom.models.folds import hold_out
from radloom.models.network import Objective, Task, random_layers
from radloom.models.network_inputs import default_decay, rescaling, starting_layers
from radloom.models.optimiser import Optimiser
from radloom.options import Count, Device, NonNegative, PairLoss, Positive, ValidationFraction, Widths

_EPOCHS_PER_CLASS = 10

PAPER_RECIPE: dict[str, Any] = {
    "branch": (512, 256, 128, 64, 32),
    "head": (64, 32, 16, 8),
    "networks": 1,
    "epochs": 300,
    "batch_size": 256,
    "learning_rate": 2e-4,
    "weight_decay": 1e-4,
    "validation_fraction": 0.2,
    "weigh_features": False,
    "normalise_rows": False,
    "references": None,
    "balance_pairs": False,
    "calibrate": False,
    "class_weight": "balanced",
    "scaling": "zscore",
}


@with_shared_options
class SiameseClassifier(CalibratedClassifier):
    """A case gets the class whose training cases it is most similar to, on average.

    A shared branch encodes both cases, and a head on [a, b, (a - b)^2] gives their similarity. Class weights set the
    prior in prediction. `SiameseClassifier(**PAPER_RECIPE)` trains as Mahajan et al. do.

    Parameters
    ----------
    loss : {"cross_entropy", "contrastive", "triplet"}, default="cross_entropy"
        What training minimises. The last two work on the distance between the codes, and train no head.
    hadamard : bool, default=False
        Whether the head also gets the element-wise product of the two codes.
    negative_mining : bool, default=False
        Whether training uses only the harder half of the pairs of different classes.
    branch : list of int, default=(32,)
        The number of units in each layer of the branch. The last is the length of a case's code.
    head : list of int, default=(32,)
        The number of units in each hidden layer of the head.
    networks : int, default=4
        The number of networks whose similarities are averaged.
    epochs : int or None, default=None
        The number of passes over the training rows. With None, it is 10 for each class: more classes take longer to
        learn, and training on past that point overfits.
    batch_size : int, default=32
        The largest number of rows in a training step. The step takes all pairs of them.
    balance_pairs : bool, default=True
        Whether all classes count equally in training.
    references : int or None, default=64
        A class with more training rows than this is represented by this many k-means centroids. With None, a case is
        compared with every training row.

    Attributes
    ----------
    classes_ : ndarray
        The classes, in the order of the columns of `predict_proba`.
    """

    def __init__(
        self,
        *,
        loss: PairLoss = "cross_entropy",
        hadamard: bool = False,
        negative_mining: bool = False,
        branch: Widths = (32,),
        head: Widths = (32,),
        networks: Count = 4,
        epochs: Count | None = None,
        batch_size: Count = 32,
        learning_rate: Positive = 3e-3,
        weight_decay: NonNegative | None = None,
        validation_fraction: ValidationFraction = 0.0,
        weigh_features: bool = True,
        normalise_rows: bool = True,
        balance_pairs: bool = True,
        references: Count | None = 64,
        calibrate: bool = True,
        class_weight: ClassWeight = None,
        scaling: Scaling = "robust",
        imputation: Imputation = "mean",
        device: Device = "auto",
        random_state: Seed = 0,
    ):
        self.loss = loss
        self.hadamard = hadamard
        self.negative_mining = negative_mining
        self.branch = branch
        self.head = head
        self.networks = networks
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.validation_fraction = validation_fraction
        self.weigh_features = weigh_features
        self.normalise_rows = normalise_rows
        self.balance_pairs = balance_pairs
        self.references = references
        self.calibrate = calibrate
        self.class_weight = class_weight
        self.scaling = scaling
        self.imputation = imputation
        self.device = device
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        super().fit(X, y, groups, sample_weight)
        if sample_weight is not None:  # rows of weight 0 were left out
            self.training_rows_ = np.flatnonzero(np.asarray(sample_weight))
        return self

    def most_similar(self, X: ArrayLike, count: int = 3) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the numbers of the `count` training rows that the first network finds most similar, and how."""
        inputs = self.rescaling_.transform(self.preparation_.transform(self._checked(X)))
        similarities = self.networks_[0].similarities(inputs, self.training_codes_)
        nearest = np.argsort(-similarities, axis=1, kind="stable")[:, :count]
        return self.training_rows_[nearest], np.take_along_axis(similarities, nearest, axis=1)

    def _fit_scorer(self, rows: Rows) -> Steps[Transform]:
        labels, rng = rows.target.y, generator(self.random_state)
        self.rescaling_ = rescaling(rows, self.weigh_features, self.normalise_rows)
        inputs, within = self.rescaling_.transform(rows.inputs), weights_within_classes(rows.data, labels)
        weights = compute_sample_weight("balanced" if self.balance_pairs else None, labels) * within
        trained = yield [self._task(rows, inputs, weights, rng) for _ in range(self.networks)]

        parts = [(layers[: len(self.branch)], layers[len(self.branch) :]) for layers, _ in trained]
        codes = [forward(branch, inputs) for branch, _ in parts]
        self.networks_ = [
            Twin(*part, self.hadamard, *self._references(own, labels, within))
            for part, own in zip(parts, codes, strict=True)
        ]
        self.training_codes_, self.training_rows_ = codes[0], np.arange(len(inputs))
        similarity = Similarity(np.ones(1, np.float32), self.networks_, prior=np.bincount(labels, rows.weights))
        return Sequential([self.rescaling_, similarity, Logarithm()])

    def _for_inner_folds(self) -> Self:
        return super()._for_inner_folds().set_params(networks=1)

    def _task(self, rows: Rows, inputs: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> Task:
        from radloom.models.pairs import DistanceObjective, HeadObjective

        classes, labels = len(self.classes_), rows.target.y
        layers = starting_layers([inputs.shape[1], *self.branch], self.normalise_rows, rng)
        objective: Objective = DistanceObjective(classes, self.loss == "triplet", self.negative_mining)
        if self.loss == "cross_entropy":
            objective = HeadObjective(len(self.branch), classes, self.hadamard, self.negative_mining)
            layers += random_layers([self.branch[-1] * (4 if self.hadamard else 3), *self.head, 1], rng)
        held_out = hold_out(rows.patients, labels, self.validation_fraction, rng)
        count = len(inputs) - len(held_out)
        blocks = -(-count // self.batch_size)
        decay = (
            default_decay(rows, len(self.branch) + len(self.head)) if self.weight_decay is None else self.weight_decay
        )
        epochs = self.epochs or _EPOCHS_PER_CLASS * classes
        return Task(
            layers=layers,
            objective=objective,
            # Even blocks: a short last one would be all noise.
            optimiser=Optimiser("adam", self.learning_rate, decay, -(-count // blocks)),
            inputs=inputs,
            targets=np.eye(classes)[labels],
            weights=weights[:, None],
            epochs=epochs,
            seed=int(rng.integers(2**31)),
            held_out=held_out,
            patience=epochs,
        )

    def _references(self, codes: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        from sklearn.cluster import KMeans

        references, shares = [], []
        for label, of_class in enumerate(np.eye(len(self.classes_))):
            members, member_of_row = np.unique(codes[labels == label], axis=0, return_inverse=True)
            counts = np.bincount(member_of_row.ravel(), weights[labels == label])
            if self.references and len(members) > self.references and np.isfinite(members).all():
                clusters = KMeans(self.references, n_init=1, random_state=0).fit(members, sample_weight=counts)
                members, counts = clusters.cluster_centers_, np.bincount(clusters.labels_, counts, self.references)
            references.append(members)
            shares.append(np.outer(counts / counts.sum(), of_class))
        return np.vstack(references), np.vstack(shares)
