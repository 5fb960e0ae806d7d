"""From the values of a PET series to body-weight SUV: activity x weight / the dose left at the reference time."""

import numpy as np
from pydicom import Dataset

from radloom.cohort.scans.dicom.headers import Header
from radloom.cohort.scans.dicom.uptake import Timing, suv_refusal
from radloom.errors import Finding, InputError

_PHILIPS_SUV_FACTOR, _PHILIPS_ACTIVITY_FACTOR = 0x70531000, 0x70531009
_MAX_MEGABECQUERELS = 10_000  # a smaller number is no dose in Bq
_MAX_MILLICURIES = 30  # a smaller number may as well be a dose in mCi
_LEAST_DOSE = 0.35  # MBq/kg: a tenth of the usual dose of FDG


def suv_factors(slices: list[Header], findings: list[Finding]) -> np.ndarray:
    """One for each slice."""
    first = slices[0]
    if first.Modality != "PT":
        fix = "Give the PET series here, or correct extract.preset."
        raise InputError(f"its modality is {first.Modality}, and its preset is pet.", fix)
    units, corrections = first.get("Units"), first.get("CorrectedImage")
    if corrections and "ATTN" not in corrections:
        raise suv_refusal("it is not corrected for attenuation")
    if units in ("GML", "CM2ML"):
        return np.full(len(slices), _from_other_suv(first, findings))
    if units == "BQML":
        return _from_activity(slices, findings)
    if units == "CNTS" and (factors := _private_factors(slices, _PHILIPS_SUV_FACTOR)).all():
        cause = "converted from counts to SUV by Philips' scale factor."
        findings.append(Finding.of_file("note", "suv-from-counts", cause))
        return factors
    if units == "CNTS" and (factors := _private_factors(slices, _PHILIPS_ACTIVITY_FACTOR)).all():
        cause = "converted from counts to Bq/ml by Philips' scale factor."
        findings.append(Finding.of_file("note", "activity-from-counts", cause))
        return factors * _from_activity(slices, findings)
    raise suv_refusal(f"its Units are {units or 'missing'}")


def _private_factors(slices: list[Header], tag: int) -> np.ndarray:
    return np.array([float(header[tag].value or 0) if tag in header else 0 for header in slices]).clip(0)


def _from_activity(slices: list[Header], findings: list[Finding]) -> np.ndarray:
    first = slices[0]
    drug = (first.get("RadiopharmaceuticalInformationSequence") or [Dataset()])[0]
    weight = _weight(first)
    dose = _dose(drug, weight, findings)
    about = f"{weight:g} kg and {dose / 1e6:.4g} MBq"
    correction = first.get("DecayCorrection")
    if correction == "ADMIN":
        cause = f"converted from Bq/ml to SUV, for {about}. The scanner allowed for the decay."
        findings.append(Finding.of_file("note", "suv-decay-by-scanner", cause))
        return np.full(len(slices), 1000 * weight / dose)
    if correction not in ("START", "NONE"):
        raise suv_refusal(f"its DecayCorrection is {correction or 'missing'}")
    half_life = _number(drug, "RadionuclideHalfLife", 1, 1e8, "s")
    timing = Timing(slices, drug, half_life, findings)
    elapsed = np.full(len(slices), timing.to_reference()) if correction == "START" else timing.to_each_frame()
    cause = f"converted from Bq/ml to SUV, for {about}, and an uptake time of {elapsed.min() / 60:.1f} minutes."
    findings.append(Finding.of_file("note", "suv-from-activity", cause))
    return 1000 * weight / (dose * 0.5 ** (elapsed / half_life))


def _from_other_suv(header: Header, findings: list[Finding]) -> float:
    kind = header.get("SUVType") or ("BW" if header.Units == "GML" else "BSA")
    if (kind == "BSA") != (header.Units == "CM2ML"):
        raise suv_refusal(f"its Units are {header.Units}, which an SUV of type {kind} does not have")
    if kind == "BW":
        return 1.0
    weight = _weight(header)
    height = _number(header, "PatientSize", 0.2, 260, "m")
    height *= 100 if height < 3 else 1  # in cm, as some scanners write it
    cause = f"converted from SUV by {kind} to body weight, for {weight:g} kg and {height:g} cm."
    findings.append(Finding.of_file("note", "suv-from-other-suv", cause))
    if kind == "BSA":
        square_centimetres = 71.84 * height**0.725 * weight**0.425  # Du Bois
        return 1000 * weight / square_centimetres
    male, female = _masses(kind, weight, height)
    mass = {"M": male, "F": female, "O": (male + female) / 2}.get(header.get("PatientSex"), 0)
    if not mass > 0:
        raise suv_refusal(f"its SUV is of type {kind}, and its PatientSex and PatientSize give no such mass")
    return weight / mass


def _masses(kind: str, weight: float, height: float) -> tuple[float, float]:
    """What an SUV of this type is normalised by, in kg, for a man and for a woman."""
    squared_ratio = (weight / height) ** 2
    body_mass_index = weight / (height / 100) ** 2
    masses = {
        "LBM": (1.10 * weight - 120 * squared_ratio, 1.07 * weight - 148 * squared_ratio),
        "LBMJAMES128": (1.10 * weight - 128 * squared_ratio, 1.07 * weight - 148 * squared_ratio),
        "LBMJANMA": (9270 * weight / (6680 + 216 * body_mass_index), 9270 * weight / (8780 + 244 * body_mass_index)),
        "IBW": (48.0 + 1.06 * (height - 152), 45.5 + 0.91 * (height - 152)),
    }
    if kind not in masses:
        raise suv_refusal(f"its SUV is of the unknown type {kind}")
    return masses[kind]


def _weight(header: Header) -> float:
    """In kg. A number of 1,000 or more is in grams."""
    if 1000 <= float(header.get("PatientWeight") or 0) <= 500_000:
        return float(header.PatientWeight) / 1000
    return _number(header, "PatientWeight", 0.005, 500, "kg")


def _dose(drug: Dataset, weight: float, findings: list[Finding]) -> float:
    """In Bq."""
    written = float(drug.get("RadionuclideTotalDose") or 0)
    if not 0 < written < _MAX_MEGABECQUERELS:
        return _number(drug, "RadionuclideTotalDose", 1e5, 1e11, "Bq")
    may_be_millicuries = written < _MAX_MILLICURIES
    if may_be_millicuries and written < _LEAST_DOSE * weight:
        raise suv_refusal(f"its RadionuclideTotalDose is {written:g}, which for {weight:g} kg may be in mCi or in MBq")
    cause = f"its RadionuclideTotalDose is {written:g}, which was taken to be in MBq."
    if may_be_millicuries:
        findings.append(Finding.of_file("warning", "dose-unit", cause, "Check that it is not in mCi."))
    else:
        findings.append(Finding.of_file("note", "dose-unit", cause))
    return written * 1e6


def _number(dataset: Dataset, keyword: str, least: float, most: float, unit: str) -> float:
    if not (value := dataset.get(keyword)):
        raise suv_refusal(f"it has no {keyword}")
    if not least <= float(value) <= most:
        raise suv_refusal(f"its {keyword} is {value}, which cannot be in {unit}")
    return float(value)
