"""The papers' networks as one would write them in PyTorch: the peers of the Siamese and latent benchmarks."""

from itertools import pairwise

import numpy as np
import torch
from torch import nn


def dense(*widths):
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


class PerPairSiamese(nn.Module):
    """Every pair is a training example, and both of its rows go through the branch."""

    def __init__(self, inputs):
        super().__init__()
        self.branch, self.head = dense(inputs, 512, 256, 128, 64, 32), dense(96, 64, 32, 16, 8, 1)

    def forward(self, first, second):
        a, b = self.branch(first).relu(), self.branch(second).relu()
        return self.head(torch.cat([a, b, (a - b) ** 2], dim=1))[:, 0]

    def fit(self, X, y, epochs, learning_rate, weight_decay):
        order = torch.randperm(len(y))
        self.X, self.y = torch.tensor(X)[order], torch.tensor(y)[order]
        pairs = torch.triu_indices(len(y), len(y)).T
        optimiser = torch.optim.Adam(self.parameters(), learning_rate, weight_decay=weight_decay, fused=True)
        for _ in range(epochs):
            for batch in pairs[torch.randperm(len(pairs))].split(128):
                i, j = batch.T
                optimiser.zero_grad()
                same = (self.y[i] == self.y[j]).float()
                nn.functional.binary_cross_entropy_with_logits(self(self.X[i], self.X[j]), same).backward()
                optimiser.step()
        return self

    @torch.no_grad()
    def predict_proba(self, X):
        means = []
        for row in torch.tensor(X):
            copies = row.expand_as(self.X)
            similarity = self(copies, self.X).sigmoid() + self(self.X, copies).sigmoid()
            means.append([similarity[self.y == label].mean().item() + 1e-12 for label in (0, 1)])
        return np.array(means) / np.sum(means, axis=1, keepdims=True)


def fit_autoencoder(training, validation, size, epochs=250, patience=10):
    """d, d/2, size, d/2, d, with Adam and early stopping."""
    training, validation, width = torch.tensor(training), torch.tensor(validation), training.shape[1]
    network = nn.Sequential(dense(width, width // 2, size), dense(size, width // 2, width))
    optimiser = torch.optim.Adam(network.parameters(), 1e-3, fused=True)
    best, best_epoch, best_state = np.inf, 0, None
    for epoch in range(epochs):
        for batch in training[torch.randperm(len(training))].split(32):
            optimiser.zero_grad()
            nn.functional.mse_loss(network(batch), batch).backward()
            optimiser.step()
        with torch.no_grad():
            loss = nn.functional.mse_loss(network(validation), validation).item()
        if loss < best:
            best, best_epoch, best_state = loss, epoch, {k: v.clone() for k, v in network.state_dict().items()}
        if epoch - best_epoch >= patience:
            break
    network.load_state_dict(best_state)
    return network
