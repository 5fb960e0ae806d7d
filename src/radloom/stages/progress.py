"""What the stages tell the user, on standard error."""

import sys

from tqdm import tqdm


def say(message: str) -> None:
    print(message, file=sys.stderr)


class _Bar(tqdm):
    def update(self, n: float = 1) -> None:
        super().update(min(n, self.total - self.n))  # shares of a split add up to a hair over the total


def progress_bar(title: str, total: int, unit: str) -> tqdm:
    """Redrawn rarely where the output is a log rather than a terminal."""
    layout = "{desc}: {percentage:3.0f}%|{bar:24}| {n:.0f}/{total} {unit} [{elapsed}<{remaining}]"
    interval = 0.1 if sys.stderr.isatty() else 10
    return _Bar(desc=title, total=total, unit=unit, bar_format=layout, mininterval=interval, smoothing=0)
