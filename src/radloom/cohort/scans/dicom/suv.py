"""From the values of a PET series to body-weight SUV: activity x weight / the dose left at the reference time."""

from datetime import datetime

from pydicom import Dataset
from pydicom.valuerep import DT

from radloom.cohort.scans.dicom.headers import Header
from radloom.cohort.scans.scan import Remark
from radloom.errors import InputError

_PHILIPS_SUV_FACTOR, _GE_SCAN_TIME = 0x70531000, 0x0009100D
_DAY = 86_400
_EARLIEST = -600  # seconds after the injection: a dynamic scan starts before it
_MAX_HALF_LIVES = 6


def suv_factor(slices: list[Header], remarks: list[Remark]) -> float:
    first = slices[0]
    if first.Modality != "PT":
        raise InputError(f"its modality is {first.Modality}, and its preset is pet. Correct extract.preset.")
    units, corrections = first.get("Units"), first.get("CorrectedImage")
    if corrections and "ATTN" not in corrections:
        raise _refusal("it is not corrected for attenuation")
    if units == "GML":
        if (kind := first.get("SUVType") or "BW") != "BW":
            raise _refusal(f"its SUV is of type {kind}, not by body weight")
        return 1.0
    if units == "CNTS" and _PHILIPS_SUV_FACTOR in first and float(first[_PHILIPS_SUV_FACTOR].value or 0) > 0:
        remarks.append(Remark("note", "converted from counts to SUV by Philips' scale factor."))
        return float(first[_PHILIPS_SUV_FACTOR].value)
    if units != "BQML":
        raise _refusal(f"its Units are {units or 'missing'}")

    drug = (first.get("RadiopharmaceuticalInformationSequence") or [Dataset()])[0]
    weight = _number(first, "PatientWeight", 0.005, 500, "kg")
    dose = _number(drug, "RadionuclideTotalDose", 1e5, 1e11, "Bq")
    if (reference := first.get("DecayCorrection")) == "START":
        half_life = _number(drug, "RadionuclideHalfLife", 1, 1e8, "s")
        dose *= 0.5 ** (_uptake_time(drug, _scan_start(slices, remarks), half_life) / half_life)
    elif reference != "ADMIN":
        raise _refusal(f"its DecayCorrection is {reference or 'missing'}")
    remarks.append(Remark("note", f"converted from Bq/ml to SUV, for {weight:g} kg and {dose / 1e6:.4g} MBq."))
    return 1000 * weight / dose


def _scan_start(slices: list[Header], remarks: list[Remark]) -> datetime:
    """The series' time, unless later processing wrote its own there."""
    series = _moment(slices[0], "Series")
    acquired = min(filter(None, (_moment(header, "Acquisition") for header in slices)), default=None)
    if series and not (acquired and series > acquired):
        return series
    if _GE_SCAN_TIME in slices[0] and (written := slices[0][_GE_SCAN_TIME].value):
        return _parsed(written.decode() if isinstance(written, bytes) else written)
    if not acquired:
        raise _refusal("it has neither SeriesTime nor AcquisitionTime")
    cause = "its SeriesTime is not the scan's, so the dose was decayed to the earliest AcquisitionTime."
    remarks.append(Remark("doubt", cause, "Compare its SUV with the scanner's."))
    return acquired


def _uptake_time(drug: Dataset, start: datetime, half_life: float) -> float:
    """In seconds. Anonymisers shift some dates and not others, so for short-lived nuclides only the clock counts."""
    dated, clock = drug.get("RadiopharmaceuticalStartDateTime"), drug.get("RadiopharmaceuticalStartTime")
    short_lived = _MAX_HALF_LIVES * half_life < _DAY
    if dated and len(str(dated)) >= 12:
        injected = _parsed(dated)
    elif clock and short_lived:
        injected = _parsed(f"{start:%Y%m%d}{clock}")
    else:
        raise _refusal(f"it has no RadiopharmaceuticalStart{'Time' if short_lived else 'DateTime'}")
    elapsed = (start - injected).total_seconds()
    if short_lived:
        elapsed = (elapsed - _EARLIEST) % _DAY + _EARLIEST
    if not _EARLIEST <= elapsed <= _MAX_HALF_LIVES * half_life:
        raise _refusal(f"its tags put the injection at {injected:%H:%M} and the scan {elapsed / 3600:.1f} hours later")
    return elapsed


def _moment(header: Header, event: str) -> datetime | None:
    day = header.get(f"{event}Date") or header.get("SeriesDate") or header.get("AcquisitionDate") or "20000101"
    return _parsed(f"{day}{clock}") if (clock := header.get(f"{event}Time")) else None


def _parsed(written: object) -> datetime:
    moment = DT(str(written).strip().replace(":", ""))
    return datetime.combine(moment.date(), moment.time())


def _number(dataset: Dataset, keyword: str, least: float, most: float, unit: str) -> float:
    if not (value := dataset.get(keyword)):
        raise _refusal(f"it has no {keyword}")
    if not least <= float(value) <= most:
        raise _refusal(f"its {keyword} is {value}, which cannot be in {unit}")
    return float(value)


def _refusal(cause: str) -> InputError:
    return InputError(
        f"{cause}, so its SUV is unknown. Export a corrected series with all tags, or give a file in SUV."
    )
