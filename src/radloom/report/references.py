"""The papers that a report may cite."""

import re

# By the first author's name and the year, as a sentence gives them.
REFERENCES = {
    "Aerts 2014": "Aerts HJWL, Velazquez ER, Leijenaar RTH, et al. Decoding tumour phenotype by noninvasive imaging "
    "using a quantitative radiomics approach. Nat Commun 2014;5:4006. doi:10.1038/ncomms5006",
    "Austin 2009": "Austin PC. Balance diagnostics for comparing the distribution of baseline covariates between "
    "treatment groups in propensity-score matched samples. Stat Med 2009;28:3083-3107. doi:10.1002/sim.3697",
    "Biggs 2023": "Biggs ML, Wang Y, Soni N, et al. Evaluating autoencoders for dimensionality reduction of "
    "MRI-derived radiomics and classification of malignant brain tumors. Sci Stat Database Manag 2023;2023:1. "
    "doi:10.1145/3603719.3603737",
    "Collins 2024": "Collins GS, Moons KGM, Dhiman P, et al. TRIPOD+AI statement: updated guidance for reporting "
    "clinical prediction models that use regression or machine learning methods. BMJ 2024;385:e078378. "
    "doi:10.1136/bmj-2023-078378",
    "DeLong 1988": "DeLong ER, DeLong DM, Clarke-Pearson DL. Comparing the areas under two or more correlated receiver "
    "operating characteristic curves: a nonparametric approach. Biometrics 1988;44:837-845. doi:10.2307/2531595",
    "Grambsch 1994": "Grambsch PM, Therneau TM. Proportional hazards tests and diagnostics based on weighted "
    "residuals. Biometrika 1994;81:515-526. doi:10.1093/biomet/81.3.515",
    "Johnson 2007": "Johnson WE, Li C, Rabinovic A. Adjusting batch effects in microarray expression data using "
    "empirical Bayes methods. Biostatistics 2007;8:118-127. doi:10.1093/biostatistics/kxj037",
    "Kocak 2023": "Kocak B, Baessler B, Bakas S, et al. CheckList for EvaluAtion of Radiomics research (CLEAR): a "
    "step-by-step reporting guideline for authors and reviewers endorsed by ESR and EuSoMII. Insights Imaging "
    "2023;14:75. doi:10.1186/s13244-023-01415-8",
    "Kocak 2024": "Kocak B, Akinci D'Antonoli T, Mercaldo N, et al. METhodological RadiomICs Score (METRICS): a "
    "quality scoring tool for radiomics research endorsed by EuSoMII. Insights Imaging 2024;15:8. "
    "doi:10.1186/s13244-023-01572-w",
    "Mahajan 2020": "Mahajan A, Dormer J, Li Q, et al. Siamese neural networks for the classification of "
    "high-dimensional radiomic features. Proc SPIE Medical Imaging 2020. doi:10.1117/12.2549389",
    "McLernon 2023": "McLernon DJ, Giardiello D, Van Calster B, et al. Assessing performance and clinical usefulness "
    "in prediction models with survival outcomes: practical guidance for Cox proportional hazards models. Ann Intern "
    "Med 2023;176:105-114. doi:10.7326/M22-0844",
    "Obuchowski 1997": "Obuchowski NA. Nonparametric analysis of clustered ROC curve data. Biometrics "
    "1997;53:567-578. doi:10.2307/2533958",
    "Tibshirani 1996": "Tibshirani R. Regression shrinkage and selection via the lasso. J R Stat Soc Series B "
    "1996;58:267-288. doi:10.1111/j.2517-6161.1996.tb02080.x",
    "Tibshirani 2002": "Tibshirani RJ, Efron B. Pre-validation and inference in microarrays. Stat Appl Genet Mol Biol "
    "2002;1:1. doi:10.2202/1544-6115.1000",
    "Tsamardinos 2018": "Tsamardinos I, Greasidou E, Borboudakis G. Bootstrapping the out-of-sample predictions for "
    "efficient and accurate cross-validation. Mach Learn 2018;107:1895-1922. doi:10.1007/s10994-018-5714-4",
    "Uno 2011": "Uno H, Cai T, Pencina MJ, et al. On the C-statistics for evaluating overall adequacy of risk "
    "prediction procedures with censored survival data. Stat Med 2011;30:1105-1117. doi:10.1002/sim.4154",
    "Verweij 1993": "Verweij PJM, van Houwelingen HC. Cross-validation in survival analysis. Stat Med "
    "1993;12:2305-2314. doi:10.1002/sim.4780122407",
    "Vickers 2008": "Vickers AJ, Cronin AM, Elkin EB, Gonen M. Extensions to decision curve analysis, a novel method "
    "for evaluating diagnostic tests, prediction models and molecular markers. BMC Med Inform Decis Mak 2008;8:53. "
    "doi:10.1186/1472-6947-8-53",
    "Whybra 2024": "Whybra P, Zwanenburg A, Andrearczyk V, et al. The Image Biomarker Standardization Initiative: "
    "standardized convolutional filters for reproducible radiomics and enhanced clinical insights. Radiology "
    "2024;310:e231319. doi:10.1148/radiol.231319",
    "Griethuysen 2017": "van Griethuysen JJM, Fedorov A, Parmar C, et al. Computational radiomics system to decode the "
    "radiographic phenotype. Cancer Res 2017;77:e104-e107. doi:10.1158/0008-5472.CAN-17-0339",
    "Zwanenburg 2020": "Zwanenburg A, Valli\u00e8res M, Abdalah MA, et al. The Image Biomarker Standardization "
    "Initiative: standardized quantitative radiomics for high-throughput image-based phenotyping. Radiology "
    "2020;295:328-338. doi:10.1148/radiol.2020191145",
    "Zou 2005": "Zou H, Hastie T. Regularization and variable selection via the elastic net. J R Stat Soc Series B "
    "2005;67:301-320. doi:10.1111/j.1467-9868.2005.00503.x",
}

# "Uno et al. (2011)", "(Vickers and Elkin 2006)" or "(Austin 2009)"
_CITATION = re.compile(r"\b([A-Z]\w+)(?: et al\.| and (?:van )?[A-Z]\w+)? \(?((?:19|20)\d\d)[);]")


def citations(text: str) -> set[str]:
    """In the form of the keys of `REFERENCES`."""
    return {f"{author} {year}" for author, year in _CITATION.findall(text)}


def references(text: str) -> list[str]:
    """Those that the text cites, in alphabetical order."""
    return sorted((REFERENCES[key] for key in citations(text) & REFERENCES.keys()), key=str.casefold)
