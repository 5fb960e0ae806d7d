"""The report says where an autoencoder's codes are the principal components."""

from types import SimpleNamespace

import numpy as np

from radloom import BlockAutoencoder
from radloom.report.training_text import what_autoencoders_learnt


def said(start, *splits):
    records = [{"stages": {"": {"losses": losses}}} for losses in splits]
    model = SimpleNamespace(stage_options=[{"autoencoder": {"start": start}}], splits=records[:-1], final=records[-1])
    return " ".join(what_autoencoders_learnt("m", model))


def test_fits_that_kept_their_start_are_counted():
    kept, learnt = [1.0, 1.2, 1.1], [2.0, 1.8, 1.9]
    text = said("pca", {"a": kept, "b": learnt}, {"a": kept, "b": kept}, {"a": learnt, "b": kept})
    assert "In 3 of 4 fits under cross-validation, and in 1 of 2 in the final model" in text
    assert "by a median of 10.0%" in text
    assert "the codes were" not in said("pca", {"a": learnt}, {"a": learnt})
    assert "In 0 of 1 fits under cross-validation, and in 1 of 1" in said("pca", {"a": learnt}, {"a": kept})
    assert not said("random", {"a": kept}, {"a": kept})


def test_the_losses_show_whether_the_codes_are_the_principal_components():
    rng = np.random.default_rng(0)
    angle = rng.uniform(0, 4, (300, 1))
    curved, noise = np.sin(angle + rng.uniform(0, 6, 12)), rng.normal(size=(300, 12))
    for X, rate, is_kept in ((curved, 0.003, False), (noise, 1.0, True)):
        trained, start = (BlockAutoencoder(latent_size=1, epochs=n, learning_rate=rate).fit(X) for n in (5, 0))
        losses = trained.encoding_.coders["all"].network(1).held_out_losses
        assert (np.argmin(losses) == 0) == is_kept
        assert np.allclose(trained.transform(X), start.transform(X), atol=1e-5) == is_kept
