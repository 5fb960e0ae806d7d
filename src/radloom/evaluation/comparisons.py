"""The best model against each other one."""

from collections.abc import Mapping

import pandas as pd
from statsmodels.stats.multitest import multipletests

from radloom.evaluation.metrics import Performance


def compare(best: str, performances: Mapping[str, Performance]) -> pd.DataFrame:
    """By model: how much lower its AUC is, and the p-value, also after Holm's adjustment for their number."""
    reference = performances[best].estimate("auc")
    gaps = {name: reference - other.estimate("auc") for name, other in performances.items() if name != best}
    table = pd.DataFrame(
        [(gap.value, gap.value - gap.margin, gap.value + gap.margin, gap.p_value) for gap in gaps.values()],
        pd.Index(list(gaps), name="model"),
        ["auc_lower_by", "low", "high", "p"],
        float,
    )
    return table.assign(p_holm=multipletests(table["p"], method="holm")[1] if gaps else [])
