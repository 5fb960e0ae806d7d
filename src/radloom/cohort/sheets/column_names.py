"""What a column's name proposes that it holds. A name that is not known here is never taken for a feature."""

import re
from functools import cache

from radloom.columns import Column, words

_NUMBER = r"[ _.-]?(u?id|identifier|key|no\.?|nr\.?|num|number|code|name|#)"
PATIENT_LIKE = re.compile(
    rf"(patient|pat|pt|subject|subj|sub|record|participant|person|animal|group|case|pid|mrn)({_NUMBER})?"
    rf"|.*(patient|subject|participant|study){_NUMBER}",
    re.IGNORECASE,
)
ID_LIKE = re.compile(r".*[ _.-](?i:u?id)|.*[a-z]ID")
_BOOKKEEPING = re.compile(
    r"(diagnostics_|(.*_)?general_info_|general_|info_|params\d*_|check_|unnamed: |__index_level_).*"
    r"|(.*[ _.])?date([ _.].*)?|(.*[ _.])?(timestamp|datetime|dob)|(scan|study|series|birth|exam|acquisition)date"
    r"|((cv|data|scan|imaging|clinical|acquisition|is)[ _.-]?)?"
    r"(site|cent(er|re)|hospital|institution|scanner|vendor|manufacturer|batch|cohort|split|fold|set|subset|partition"
    rf"|train|test|train[ _./-]?test|external|row|index|label|target|class)({_NUMBER})?|{_NUMBER}",
    re.IGNORECASE,
)

# The patterns below are matched against `words`.
_OUTCOME = re.compile(
    r"\b(surviv\w+|follow ?up|(days|months|years) to|time to (?!peak)\w+|censor\w*|death|dead\w*|died|alive|outcome"
    r"|events?|status|recur(red|rence)|relapsed?|progress(ed|ion)|response|(os|[pde]fs|l?rfs|[dc]ss|d?mfs)"
    r"|cnsr|last contact|adjuvant|(risk|prognostic|rad) ?score)\b|^time( days| months| years)?$"
)
_OF_THE_PATIENT = re.compile(
    r"\b(diagnos\w+|label|class|target|patho\w*|histo(?!ry|gram)\w*|grade|stage|malignan\w+|subtype|clinical|age|sex|gender"
    r"|smok\w+|mutation|idh|mgmt|hpv|er|pr|her|tnm|[cp]?[tnm]|[bp]i ?rads|gleason|size|volume|diameter)\b"
)
_CENTRE = re.compile(
    r"\b(site|cent(er|re)|hospital|clinic|institut\w+|scanner|vendor|manufacturer|batch|cohort|protocol|device)\b"
)
_ACQUISITION = re.compile(r"spacing\b|\bslice thickness\b|\b(voxel|pixel) size\b|\b(field strength|kvp|kernel)\b")
_IN_ANY_NAME = re.compile(
    r"glcm|glrlm|glszm|glzlm|gldzm|gldm|ngtdm|firstorder|haralick|(?<![a-z])suv|\(ibsi:", re.IGNORECASE
)
_ONLY_IN_RADIOMICS = re.compile(
    r"\b(first order|rqa|aerts|wavelet|gabor|lbp|histogram|morpholog(ic|ical)|fractal|entropy|kurt(osis)?|skew(ness)?"
    r"|sphericity|elongation|flatness|compactness|coarseness|busyness|emphasis|non ?uniformity|homogeneity"
    r"|dissimilarity|autocorrelation|cluster (shade|prominence|tendency)|mtv|tlg)\b"
    r"|\bshape \w|^(local )?intensity based\b|^morph \w"
)
# These mean a feature only among themselves: mean_survival and dose_intensity are none.
_MEASURE = re.compile(
    r"mean|median|mode|min(imum)?|max(imum)?|sd|std|st|dev|stdev|standard|deviation|var(iance)?|range|iqr|mad|rms"
    r"|percentile|quantile|energy|contrast|correlation|uniformity|complexity|strength|intensity|intensities"
    r"|vol(ume)?|area|surface|perimeter|diameter|spherical|disproportion|percentage|variability|moment|average"
    r"|[sl][rzd]?e|[lh]gl?[rzc]e|[sl][rzd][lh]gl?e|gl[nv]|rl[nv]|zs[nv]|[rz]p"
)
_QUALIFIER = re.compile(
    r"\d+|d|t|original|tumou?r|lesion|roi|voxels?|value|sum|count|ratio|to|total|relative|absolute|size|zone"
    r"|angular|second|inverse|difference|adc|dwi|flair|ct|pet|hu|mm|cm|cc|ml"
)


@cache
def is_radiomic(name: str) -> bool:
    """Whether it is named as radloom or another extractor names features."""
    if _IN_ANY_NAME.search(name):
        return True
    column = Column.parse(name)
    if column.region or column.is_volume or column.is_ibsi or column.source in ("deep", "joined"):
        return True
    spelt = words(name)
    if _ONLY_IN_RADIOMICS.search(spelt):
        return True
    unqualified = [word for word in spelt.split() if not _QUALIFIER.fullmatch(word)]
    return bool(unqualified) and all(map(_MEASURE.fullmatch, unqualified))


@cache
def is_bookkeeping(name: str) -> bool:
    return bool(_BOOKKEEPING.fullmatch(name))


def tells_an_outcome(name: str) -> bool:
    return bool(_OUTCOME.search(words(name)))


def tells_a_clinical_outcome(name: str) -> bool:
    """Among clinical variables, a status is mostly that of a receptor or of the patient's fitness."""
    return tells_an_outcome(re.sub(r"(?<!vital )\bstatus\b", "", words(name)))


def tells_of_the_patient(name: str) -> bool:
    return bool(_OF_THE_PATIENT.search(words(name)))


def tells_a_centre(name: str) -> bool:
    return bool(_CENTRE.search(words(name)))


def tells_the_acquisition(name: str) -> bool:
    return bool(_ACQUISITION.search(words(name)))
