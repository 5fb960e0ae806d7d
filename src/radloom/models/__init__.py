"""Arrays to probabilities. Needs only NumPy, SciPy, scikit-learn and torch."""
