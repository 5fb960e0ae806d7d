"""Events, times, dates and numbers as people type them, and the checks on them."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import StratifiedKFold
from synthetic import table

from radloom.cohort.cohort import Sources
from radloom.cohort.sheets.endpoints import find_endpoints
from radloom.errors import InputError
from radloom.outcomes.survival.cox import survival_array
from radloom.outcomes.survival.dates import read_dates
from radloom.outcomes.survival.events import read_events
from radloom.outcomes.survival.horizons import default_horizon
from radloom.outcomes.survival.times import unit_in
from radloom.params.study import CrossValidation, Data
from radloom.validation.sheet_checks import sheet_findings
from radloom.validation.splits import design_folds

SURVIVAL = {"time": "days", "event": "event"}
NUMBER = {"target": "days", "outcome": "continuous"}


def cohort(rows=120, seed=0, shift=0):
    """The first feature, and `shift`, raise the hazard."""
    frame, rng = table(rows, signal=0, seed=seed).drop(columns="target"), np.random.default_rng(seed + 1000)
    times = 1 + 700 * rng.exponential(np.exp(-0.5 * frame["a__t1__f0"] - shift))
    ends = rng.uniform(100, 2500, rows)
    return frame.assign(days=np.minimum(times, ends).astype(int), event=(times <= ends).astype(int))


def sources(frame, **keys):
    pd.DataFrame(frame).to_csv("table.csv", index=False)
    return Sources(Data.parse({"table": "table.csv"} | keys, "data"))


def said(frame, level, cv=None, **keys):
    findings = sheet_findings(sources(frame, **keys), CrossValidation(repeats=1, **cv or {}))
    return "\n".join(f"{finding.cause} {finding.fix}" for finding in findings if finding.level == level)


def with_cell(column, value, row=3):
    frame = cohort().astype(object)
    frame.loc[row, column] = value
    return frame


@pytest.mark.parametrize(
    ("column", "event", "censored"),
    [
        ("Event", "1", "0"),
        ("OS.status", "1.0", "0,0"),
        ("death", "TRUE", "false"),
        ("Recurrence", "Yes", "n"),
        ("Survival Status", "Dead", "ALIVE"),
        ("vital_status", "deceased ", "Living"),
        ("OS_STATUS", "1:DECEASED", "0:LIVING"),
        ("DFS_STATUS", "1:Recurred/Progressed", "0:DiseaseFree"),
        ("censor", "dead", "alive"),
        ("1-dead 0-alive", "1", "0"),
        ("Status (0=alive, 1=dead)", "1", "0"),
        ("event (1=death; 0=censored)", "1", "0"),
        ("Death (0=no, 1=yes)", "1", "0"),
        ("status: dead=1", "1", "0"),
        ("deadstatus.event", "1", "0"),
        ("1-year death", "1", "0"),
        ("Zustand (1=dead)", "1", "0"),
        *((name, "1", "0") for name in ("status", "fustat", "PFS", "OSevent", "E", "vital_status", "event_5y")),
        *((name, "1", "0") for name in ("HCC recurrence", "Death from lung cancer", "Progression-free status")),
        *((name, "1", "0") for name in ("Tod", "décès", "OS_evento", "是否死亡")),
    ],
)
def test_events_that_say_what_they_mean(column, event, censored):
    cells = pd.Series([event, censored, "", "Unknown", "[Not Available]", "'--"])
    np.testing.assert_array_equal(read_events(cells, column), [1, 0, *[np.nan] * 4])


@pytest.mark.parametrize(
    ("column", "values"),
    [
        *((name, "1 0") for name in ("Censor", "os_censored", "CNSR", "alive", "Survived", "survival", "disease free")),
        *((name, "1 0") for name in ("status (0:dead)", "dead=0 alive=1", "Status (1=alive)", "event (1=vivo)")),
        *(
            (name, "1 0")
            for name in ("Alive (0=no, 1=yes)", "local control", "status(0 dead 1 alive)", "OS (0=exitus)")
        ),
        *((name, "1 0") for name in ("levend", "żyje", "elossa", "жив", "生存", "status_lebt", "x", "Levend (1=yes)")),
        *((name, "1 0") for name in ("progressionsfrei", "sem recidiva", "not dead", "no distant metastasis")),
        ("hayatta", "yes no"),
        ("status (1=no death)", "1 0"),
        ("is_alive", "TRUE FALSE"),
        *(
            ("event", values)
            for values in ("1 2", "0 1 2", "7 8 9", "0 1 9", "-1 1", "0:dead 1:alive", "D A", "1 0 1?")
        ),
        *(("event", values) for values in ("dead alive lost", "alive recurred dead", "yes no dead", "0.5 1 0")),
    ],
)
def test_events_that_could_be_read_both_ways_are_refused_until_stated(column, values):
    cells = pd.Series(values.split())
    with pytest.raises(InputError, match=r"data\.event_values: \[") as refusal:
        read_events(cells, column)
    assert all(f"'{value}' (1)" in str(refusal.value) for value in cells)
    assert read_events(cells, column, [cells[1]]).tolist() == (cells == cells[1]).tolist()


@pytest.mark.parametrize("column", ["vital_status", "event_levend"])
def test_times_that_contradict_the_usual_coding_stop_the_study(column):
    usual = cohort().rename(columns={"event": column})
    usual["days"] += 600 * (1 - usual[column])  # as where follow-up ends with the study
    keys = {"time": "days", "event": column}
    assert not said(usual, "error", **keys)
    reversed_ = usual.assign(**{column: 1 - usual[column]})
    assert "data.event_values: ['0']" in said(reversed_, "error", **keys)
    for value in (0, 1):
        assert not said(reversed_, "error", **keys, event_values=value)
    assert not said(reversed_.rename(columns={column: "died"}), "error", time="days", event="died")


def test_two_columns_of_times_show_a_reversed_event():
    frame = cohort()
    died = frame["event"] == 1
    frame = frame.assign(to_death=frame["days"].where(died), last_seen=frame["days"].mask(died), status=1 - died)
    keys = {"time": ["to_death", "last_seen"], "event": "status"}
    assert "seems to be read the wrong way round" in said(frame, "error", **keys)
    assert sources(frame, **keys, event_values=0).labels["event"].tolist() == frame["event"].tolist()


def test_a_clinical_number_in_both_sheets_must_agree():
    frame = cohort().assign(age=np.arange(120) / 3 + 30)
    labels = frame[["id", "age"]].round(2)[::-1]
    keys = SURVIVAL | {"labels": "labels.csv", "clinical": "age"}
    labels.to_csv("labels.csv", index=False, sep=";", decimal=",")
    np.testing.assert_array_equal(sources(frame, **keys).clinical["age"], frame["age"].round(2))
    labels.loc[3, "age"] = 75
    labels.to_csv("labels.csv", index=False)
    assert "differ in the column age, for case case003." in said(frame, "error", **keys)


def test_unknown_patients_are_not_one_patient_but_initials_are():
    frame = cohort(4).assign(patient=["p1", "N/A", "p2", "unknown"])
    assert "Case case001, case003: the patient is empty or unknown" in said(frame, "error", **SURVIVAL)
    assert sources(frame.assign(patient=["AB", "NA", "NA", "ND"]), **SURVIVAL).patients.names.nunique() == 3


def test_check_gives_the_counts_in_words_and_never_takes_a_gap_for_censoring():
    frame = cohort().astype(object).replace({"event": {1: "Dead", 0: "alive"}})
    frame.loc[0, "event"], frame.loc[[1, 2], "days"], frame.loc[3, "days"] = "", ["N/A", ""], 0
    events = (frame["event"][3:] == "Dead").sum()
    notes = said(frame, "note", **SURVIVAL)
    assert f"{events} cases had the event, and {117 - events} are censored" in notes
    assert f"the event is 'Dead' ({events})" in notes
    assert "Left out: 1 with no event status, 2 with no time." in notes
    assert "Cases with a time of 0 are kept: 1. See case case003." in notes
    assert sources(frame, **SURVIVAL).labels["stratum"][:3].tolist() == ["", "", ""]


@pytest.mark.parametrize(
    ("frame", "keys", "message"),
    [
        (with_cell("days", -5), SURVIVAL, "Case case003, column days: '-5' is a negative time. Correct it"),
        (with_cell("days", ">60"), SURVIVAL, "row 5 (case case003), column days: '>60' is not a number. Correct it"),
        (with_cell("days", "about 3"), NUMBER, "(case case003), column days: 'about 3' is not a number"),
        (with_cell("days", 0), NUMBER | {"transform": "log"}, "Case case003, column days: 0 has no log. For values"),
        (with_cell("event", 2), SURVIVAL, "radloom does not model competing risks"),
        (cohort(), SURVIVAL | {"event_values": "dead"}, "event has no 'dead'. It holds '0' ("),
        (cohort(), SURVIVAL | {"horizons": 9000}, "9000 days lies beyond the follow-up"),
        (cohort(), SURVIVAL | {"horizons": 0.5}, "No patient has had the event by 0.5 days"),
        (cohort(), SURVIVAL | {"time_unit": "months"}, "the column days says days, data.time_unit says months"),
        (cohort().assign(event=[1] * 4 + [0] * 116), SURVIVAL, "Each of the 5 folds needs a patient with the event"),
        (cohort().assign(event=0), SURVIVAL, "of 120 patients with a time, 0 have it"),
        (cohort().assign(days=0), SURVIVAL, "All times are 0"),
        (cohort().assign(days=""), SURVIVAL, "No case has both a label and features"),
        (cohort().assign(days=7), NUMBER, "needs different numbers in different patients"),
        (cohort().assign(entry=1), SURVIVAL | {"time": ["entry", "days"]}, "does not model delayed entry"),
        (cohort().eval("days = days / event").assign(entry=1), SURVIVAL | {"time": ["entry", "days"]}, "delayed entry"),
        (cohort().eval("days = days + 41000"), SURVIVAL, "as a spreadsheet stores dates"),
        (cohort().assign(days="2020-01-05"), SURVIVAL, "days holds dates. List only dates, with the start first"),
        (cohort(), {"target": "days"}, "data.outcome: continuous"),
    ],
)
def test_bad_input_names_the_case_the_cause_and_the_fix(frame, keys, message):
    assert message in said(frame, "error", **keys)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"time": "t"}, "needs both time and event"),
        (SURVIVAL | {"event": ["death", "relapse"]}, "no competing risks"),
        (SURVIVAL | {"positive": "dead"}, "positive is for the outcome classes"),
        (SURVIVAL | {"clinical": ["Days"]}, "cannot be a clinical variable"),
        ({"horizons": 5}, "horizons is for the outcome survival"),
        ({"transform": "log"}, "transform is for the outcome continuous"),
    ],
)
def test_keys_that_do_not_go_together(keys, message):
    with pytest.raises(InputError, match=message):
        Data.parse(keys, "data")


def test_an_excluded_case_and_a_stranger_in_the_second_sheet_may_have_any_time():
    frame = with_cell("days", ">60")
    labels = pd.concat([frame, pd.DataFrame({"id": ["stranger"], "days": "?!", "event": 7})])[["id", "days", "event"]]
    labels[::-1].to_csv("labels.csv", index=False, sep=";")
    found = sources(frame.drop(columns=["days", "event"]), labels="labels.csv", exclude="case003", **SURVIVAL).labels
    assert found["time"].tolist() == frame["days"].drop(3).tolist()


@pytest.mark.parametrize("order", [1, -1])
def test_an_event_has_its_own_time_and_a_censored_case_its_last_contact(order):
    frame = {
        "id": list("abcdef"),
        "vital_status": ["Dead", "Dead", "Dead", "Dead", "Alive", "Alive"],
        "muerte": [100, 200, 300, "'--", "[Not Applicable]", ""],
        "visita": ["", 50, 320, 70, 500, ""],
    }
    found = sources(frame, time=["muerte", "visita"][::order], event="vital_status").labels
    np.testing.assert_array_equal(found["time"], [100, 200, 300, np.nan, 500, np.nan])


def test_the_first_of_several_events_counts_and_differing_rows_of_a_patient_are_noted():
    frame = cohort().assign(patient=np.arange(120) // 2)
    had_event, relapsed = frame["event"] == 1, frame.index % 2 == 0
    frame["to_relapse"] = frame["days"].where(had_event & relapsed)
    frame["to_death"] = (frame["days"] + 40 * relapsed).where(had_event)
    frame["last_seen"] = frame["days"] + 90 * had_event
    keys = {"time": ["to_death", "to_relapse", "last_seen"], "event": "event"}
    assert sources(frame, **keys).labels["time"].tolist() == frame["days"].tolist()
    assert "Patients whose rows differ in their time or event: 60." in said(frame, "note", **keys)


def test_dates_give_the_same_times_in_any_stated_unit():
    frame = cohort()
    start = pd.Timestamp("2012-01-01") + pd.to_timedelta(np.arange(120) * 11, "D")
    end = pd.Series(start + pd.to_timedelta(frame["days"], "D"))
    frame = frame.assign(
        scan=start.strftime("%d.%m.%Y"),
        death=end.dt.strftime("%m/%d/%y").where(frame["event"] == 1),
        contact=(end + pd.to_timedelta(9 * frame["event"], "D")).dt.strftime("%Y-%m-%d 00:00:00"),
    )
    keys = {"time": ["scan", "death", "contact"], "event": "event"}
    assert sources(frame, **keys).labels["time"].tolist() == frame["days"].tolist()
    np.testing.assert_allclose(sources(frame, **keys, time_unit="Year").labels["time"], frame["days"] / 365.25)
    assert "the start comes first" in said(frame, "error", time=["contact", "scan"], event="event")
    frame.loc[frame["event"].idxmin(), "death"] = "01/15/20"
    assert "it is censored by data.event, but has a value in death" in said(frame, "error", **keys)


FORMS = ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m-%d-%Y", "%d.%m.%y", "%d-%b-%y", "%B %d, %Y", "%d%b%Y"]


@given(st.lists(st.integers(0, 15_000), max_size=8), st.sampled_from([*FORMS, "%Y年%m月%d日", "%Y-%m-%dT08:30:00"]))
def test_any_usual_form_of_dates(offsets, form):
    days = [date(1985, 1, 13) + timedelta(offset) for offset in (0, *offsets)]
    assert read_dates(pd.Series([day.strftime(form) for day in days]), "d").tolist() == list(map(date.toordinal, days))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["8-2-2013", "3-11-2014"], "Case 0, column d: '8-2-2013' may have the day or the month first"),
        (["13/2/2013", "2/14/2013"], "in case 0 the day comes first"),
        (["2013-02-30"], "is not a date"),
        (["2013-02-01", "Feb 2013"], "Case 1, column d: 'Feb 2013' is not a date"),
        (["9999-01-01"], "is not a date"),
        ([*(f"2013-0{month}-05" for month in range(1, 7)), "25/03/2013"], "swaps the days and months"),
    ],
)
def test_dates_that_are_refused(cells, message):
    with pytest.raises(InputError, match=message):
        read_dates(pd.Series(cells), "d")


def test_the_unit_comes_from_the_name_and_never_from_the_size():
    names = {"OS_MONTHS": "months", "days_to_death": "days", "FU (y)": "years", "SurvYrs": "years", "OS2_days": "days"}
    for name, unit in (names | {"Time": None, "5-year OS time": None}).items():
        assert unit_in(name) == unit
    assert "unit of the times in t is not stated" in said(
        cohort().rename(columns={"days": "t"}), "note", time="t", event="event"
    )


@given(st.integers(0, 999), st.floats(0.05, 1), st.floats(-2, 4), st.sampled_from([None, "days", "years"]))
def test_a_default_horizon_follows_an_event_and_has_a_tenth_at_risk(seed, share, power, unit):
    rng = np.random.default_rng(seed)
    times = np.sort(rng.exponential(10**power, 60))
    events = (rng.random(60) < share) | (np.arange(60) == 20)
    horizon = default_horizon(survival_array(events, times), np.ones(60), unit)
    assert (times >= horizon).sum() >= 6
    assert events[times <= horizon].any()


def test_the_default_horizon_is_a_round_time_near_the_median():
    y = survival_array(np.ones(99), np.arange(1, 100) * 13.0)
    assert default_horizon(y, np.ones(99), "days") == 730
    y["time"] /= 30.4
    assert default_horizon(y, np.ones(99), "months") == 24


def test_survival_folds_are_scikit_learns_on_the_event():
    found = sources(cohort(), **SURVIVAL)
    folds, events = design_folds(found.labels, found.labelling, CrossValidation(repeats=2, seed=7)), cohort()["event"]
    for repeat in range(2):
        for fold, (_, test) in enumerate(
            StratifiedKFold(5, shuffle=True, random_state=7 + repeat).split(events, events)
        ):
            assert np.flatnonzero(folds[repeat] == fold).tolist() == test.tolist()


@pytest.mark.parametrize("keys", [SURVIVAL, NUMBER], ids=["survival", "number"])
def test_a_patient_stays_in_one_fold_and_external_outcomes_move_nobody(keys):
    frame = cohort().assign(patient=np.arange(120) // 2, set=["train"] * 100 + ["test"] * 20)
    changed = frame.assign(days=frame["days"] * np.where(frame["set"] == "test", 50, 1))
    folds = []
    for each in (frame, changed):
        found = sources(each, split="set", **keys)
        folds.append(design_folds(found.labels, found.labelling, CrossValidation()))
    np.testing.assert_array_equal(*folds)
    np.testing.assert_array_equal(folds[0][:, ::2], folds[0][:, 1::2])


def test_a_held_out_centre_and_an_external_set_need_an_event():
    frame = cohort()
    frame["centre"] = np.where((frame["event"] == 0) & (frame.index < 40), "test", "train")
    assert "The centre test has no event" in said(frame, "error", {"hold_out": "sites"}, site="centre", **SURVIVAL)
    assert "The external set (data.split) has no event" in said(frame, "error", split="centre", **SURVIVAL)


@pytest.mark.parametrize(
    ("frame", "keys", "message"),
    [
        (cohort(30), SURVIVAL, "With fewer than 30, treat its results as exploratory"),
        (with_cell("days", 9999), SURVIVAL, "9999 lies far from all other values"),
        (with_cell("event", 2), SURVIVAL | {"event_values": 1}, "If one is a competing event"),
        (cohort().replace({"event": {1: "dead", 0: "alive"}}), SURVIVAL | {"event_values": "alive"}, "there was none"),
        (cohort(), SURVIVAL | {"horizons": 1800}, "so the results at that horizon are uncertain"),
        (cohort().eval("days = days ** 5"), NUMBER, "For a log scale, set  data.transform: log"),
        (cohort().eval("x = days / 30.4"), SURVIVAL | {"features": "*"}, "label in disguise: x."),
        (cohort().eval("x = days / 30.4"), NUMBER | {"clinical": "x"}, "label in disguise: x."),
        (cohort().eval("x = 1 - event"), SURVIVAL | {"clinical": "x"}, "label in disguise: x."),
        (cohort().eval("x = (b__t1__f1 / event) * event"), SURVIVAL | {"clinical": "x"}, "label in disguise: x."),
        (cohort().eval("x = days * 2 ** (b__t1__f1 / 1.5)"), SURVIVAL | {"features": "*"}, "label in disguise: x."),
        (cohort().eval("RiskScore = b__t1__f1 * 2"), SURVIVAL | {"features": "*"}, "named like outcomes"),
        (cohort().rename(columns={"days": "OS"}), NUMBER | {"target": "OS"}, "data.time: OS\n  data.event: event"),
    ],
)
def test_warnings(frame, keys, message):
    assert message in said(frame, "warning", **keys)
    assert not said(frame, "error", **keys)


@pytest.mark.parametrize("keys", [SURVIVAL, NUMBER], ids=["survival", "number"])
def test_centres_and_acquisition_that_predict_the_outcome(keys):
    is_second = np.arange(120) % 2
    frame = cohort(shift=1.5 * is_second).assign(hospital=np.array(["north", "south"])[is_second])
    assert "The centre alone predicts the t" in said(frame, "warning", site="hospital", **keys)
    assert "The column hospital, which the study does not use, alone predicts" in said(frame, "warning", **keys)
    thick = frame.drop(columns="hospital").assign(slice_thickness=1 + 4 * is_second)
    assert "Acquisition alone predicts" in said(thick, "warning", **keys)


@pytest.mark.parametrize("keys", [SURVIVAL, NUMBER], ids=["survival", "number"])
def test_unstated_patients_are_found_by_their_shared_outcomes(keys):
    frame = cohort()
    frame[["days", "event"]] = frame[["days", "event"]].to_numpy()[:40].repeat(3, axis=0)
    frame["chart"] = [f"K{number * 7919 % 1000}" for number in np.arange(120) // 3]
    assert "data.patient: chart" in said(frame, "error", **keys)
    lesions = frame.drop(columns="chart").assign(id=[f"P{row // 3}_lesion{row % 3}" for row in range(120)])
    assert sources(lesions, **keys).patients.names.nunique() == 40


def test_a_sound_cohort_with_other_endpoints_is_seldom_warned_of_and_none_is_a_feature():
    warned = 0
    for seed in range(8):
        frame, rng = cohort(seed=seed), np.random.default_rng(seed)
        frame = frame.assign(
            OS_months=(frame["days"] / 30.4).round(),
            PFS_days=(frame["days"] * rng.uniform(0.5, 1, 120)).round(),
            relapse=frame["event"] | (rng.random(120) < 0.2),
            hospital=rng.choice(list("abc"), 120),
            slice_thickness=rng.choice([1, 3, 5], 120),
        )
        findings = sheet_findings(sources(frame, **SURVIVAL), CrossValidation(repeats=1))
        warned += any(finding.level != "note" for finding in findings)
    assert warned <= 1  # the tests for confounders have false positives
    assert sources(frame, **SURVIVAL).features.table.shape[1] == 12


def test_survival_that_was_cut_into_classes_is_pointed_to_a_survival_study():
    frame = cohort().assign(Overall_Stage=np.arange(120) % 3)
    frame["target"] = np.select([frame["days"] > 730, frame["event"] == 1], ["long", "short"], "")
    assert "replace data.target with:\n  data.time: days\n  data.event: event" in said(frame, "warning")
    assert "seems to be made of survival" in said(frame, "note", target="event")
    assert "made of survival" not in said(frame, "note", target="Overall_Stage")


@pytest.mark.parametrize(
    ("times", "events", "expected"),
    [
        ("Time", "Event", "Time+Event"),
        ("OS|Age at MRI", "MGMT status|1-dead 0-alive", "OS+1-dead 0-alive"),
        ("PFS_MONTHS|OS_MONTHS", "PFS_STATUS|OS_STATUS", "OS_MONTHS+OS_STATUS PFS_MONTHS+PFS_STATUS"),
        ("Survival.time", "deadstatus.event", "Survival.time+deadstatus.event"),
        (
            "days_to_birth|days_to_death|days_to_last_followup",
            "vital_status",
            "days_to_death+days_to_last_followup+vital_status",
        ),
        ("Follow-up (months)", "ER status|Recurrence", "Follow-up (months)+Recurrence"),
        ("DFS", "Censor", "DFS+Censor"),
        ("Age (years)|EchoTime|TimeToPeak", "status", ""),
        ("time", "HPV status|smoker", ""),
    ],
)
def test_the_endpoints_that_a_sheet_shows(times, events, expected):
    frame = cohort(20)
    columns = dict.fromkeys(times.split("|"), frame["days"]) | dict.fromkeys(events.split("|"), frame["event"])
    found = find_endpoints(sources(columns | {"id": frame["id"]}).sheets)
    assert " ".join("+".join([*time, event]) for time, event in found) == expected


def test_a_real_export_is_read_unedited(data):
    exports = data / "tables/exports"
    keys = {"table": exports / "pyradiomics_batch.csv", "labels": exports / "pyradiomics_batch_labels.csv", "id": "ID"}
    ((time, event),) = find_endpoints(Sources(Data.parse(keys, "data")).sheets)
    found = Sources(Data.parse(keys | {"time": time, "event": event}, "data"))
    expected = pd.read_csv(keys["labels"], index_col="ID").loc[found.labels["id"]].dropna(subset="OS")
    labelled = found.labels[found.labels["stratum"] != ""]
    np.testing.assert_array_equal(labelled[["time", "event"]], expected[["OS", "1-dead 0-alive"]])
    assert not [finding for finding in sheet_findings(found, CrossValidation()) if finding.level == "error"]
