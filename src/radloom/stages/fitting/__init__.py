"""What `search` and `train` share: from parameters to estimators, and from a split to its rows."""
