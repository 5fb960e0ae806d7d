"""The page of `radloom check`: self-contained HTML. Unlike the report, it names and shows the cases."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from radloom.errors import Finding
from radloom.report.rendering import render

PAGE, FURTHER_PAGES = "check.html", "check_pages"
_PICTURES_PER_PAGE = 250  # about 2 MB

# The title of a region's size and the divisor for its unit, by whether scans are flat and whether they state a size.
_SIZES = {
    (True, True): ("Area (cm²)", 100),
    (False, True): ("Volume (ml)", 1000),
    (True, False): ("Area (pixels)", 1),
    (False, False): ("Volume (voxels)", 1),
}


class Survey(NamedTuple):
    cases: dict[str, dict[str, str]]  # by image, a JPEG in base64
    sites: dict[str, str]
    colours: dict[str, str]  # of the regions' outlines
    facts: pd.DataFrame  # case, image, region, site, has_size and the measures


def render_check_pages(
    sheet: str, kinds: Sequence[Sequence[Finding]], survey: Survey | None, *, in_one_page: bool = False
) -> dict[str, str]:
    """The page, and further pages with the overlays of a large cohort, by their paths in the results.

    `kinds` are lists of like findings, the gravest first. A table of features has no `survey`.
    """
    findings = [finding for kind in kinds for finding in kind]
    of_case: dict[str, list[Finding]] = {}
    for finding in findings:
        of_case.setdefault(finding.case, []).append(finding)
    pictures = survey.cases if survey else {}
    flagged = {case: found for case, found in of_case.items() if case in pictures and found[0].level != "note"}
    others = sorted((case for case in pictures if case not in flagged), key=lambda case: case not in of_case)
    cases = [*flagged, *others]

    per_page = len(cases) if in_one_page else _PICTURES_PER_PAGE // max([1, *map(len, pictures.values())])
    per_page = max(per_page, 1)
    parts = [cases[start : start + per_page] for start in range(0, len(cases), per_page)] or [[]]
    paths = [PAGE, *(f"{FURTHER_PAGES}/{number}.html" for number in range(2, len(parts) + 1))]
    common = {"sheet": sheet, "survey": survey, "of_case": of_case, "flagged": flagged, "paths": paths}
    first = render(
        "check.html",
        {"rounded": _rounded},
        counts={level: sum(finding.level == level for finding in findings) for level in ("error", "warning", "note")},
        of_cohort=of_case.get("", []),
        kinds=[kind for kind in kinds if kind[0].case],
        tables=list(_tables(survey.facts)) if survey else [],
        page=1,
        shown=parts[0],
        **common,
    )
    further = [
        render("check.html", {"rounded": _rounded}, page=page, shown=part, **common)
        for page, part in enumerate(parts[1:], 2)
    ]
    return dict(zip(paths, [first, *further], strict=True))


def _tables(facts: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """One for each image, with the least, median and greatest of each measure by region and site.

    Images that state no pixel size have a table of their own, in pixels.
    """
    for (image, has_size), of_image in facts.groupby(["image", "has_size"], sort=False):
        flat = of_image["slice"].isna().all()
        size_title, per_unit = _SIZES[bool(flat), bool(has_size)]
        of_image = of_image.assign(size=of_image["size"] / per_unit)
        lengths = [] if not has_size else ["pixel"] if flat else ["pixel", "slice"]
        measures = [*lengths, "lowest", "highest", "size", "levels"]
        rows = [
            {
                "region": region,
                "site": site,
                "cases": len(part),
                "ranges": part[measures].quantile([0, 0.5, 1]).T.values,
            }
            for region, of_region in of_image.groupby("region", sort=False)
            for site, part in of_region.groupby("site")
        ]
        yield {"image": image, "lengths": lengths, "size_title": size_title, "rows": rows}


def _rounded(value: float) -> str:
    if np.isnan(value):
        return ""
    return (f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}").replace("-", "\N{MINUS SIGN}")
