"""A trained model behind HTTP: one case in, as scans and masks or as features, and its prediction out."""
