"""The pages' templates. Users' text is escaped."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from radloom.report.formats import percent, words
from radloom.runtime.stamp import release


def render(name: str, filters: Mapping[str, Callable[..., Any]], /, **values: Any) -> str:
    environment = _environment(name)
    environment.filters |= {"thousands": "{:,}".format, "percent": percent, "words": words, **filters}
    return environment.get_template(name).render(version=release("radloom"), **values)


@cache
def _environment(name: str) -> Environment:
    """One for each page, with that page's filters. It keeps the compiled templates."""
    loader = PackageLoader("radloom.report", "templates")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
