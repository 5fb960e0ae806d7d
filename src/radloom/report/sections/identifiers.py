"""The IBSI identifier of each feature, by which another group can compute the same one."""

import pandas as pd

from radloom.features.ibsi.names import AGGREGATIONS, identify
from radloom.report.document import Section, Table
from radloom.validation.dataset import Description


def identifier_sections(study: Description) -> list[Section]:
    """None without the IBSI set."""
    found = list(filter(None, map(identify, study.columns[: study.features])))
    if not found:
        return []
    features = dict.fromkeys(feature for feature, _ in found)
    rows = [(f"ibsi_{feature.tag}", feature.name, feature.identifier) for feature in features]
    endings = dict.fromkeys(aggregation for _, aggregation in found if aggregation)
    aggregations = "; ".join(f"{each} is {AGGREGATIONS[each].identifier}" for each in endings)
    table = Table(
        "The IBSI features and their permanent identifiers.",
        pd.DataFrame(rows, columns=["Column", "Feature", "Identifier"]),
        f"A texture's column ends in its aggregation, which has an identifier too: {aggregations}." if endings else "",
        is_prose=True,
    )
    return [Section("IBSI identifiers", [table], is_folded=True)]
