"""The short form of the simulation in benchmarks/messy_studies.py."""

import pandas as pd
import pytest

from benchmarks.messy_studies import outcome_of

pytestmark = pytest.mark.usefixtures("blank_figures")


def test_messy_studies_seldom_report_a_finding_in_silence():
    found = pd.DataFrame(map(outcome_of, range(20)))
    assert found["finished"].all()
    assert found["silent"].mean() <= 0.05


def test_sound_studies_neither_stop_nor_warn():
    found = pd.DataFrame(outcome_of(seed, sound=True) for seed in range(6))
    assert found["finished"].all()
    assert not found["stopped"].any()
    assert not found["warned"].any()
