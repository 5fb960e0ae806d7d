"""The types of `params.yaml`. `make docs` writes docs/parameters.md from them and their docstrings."""
