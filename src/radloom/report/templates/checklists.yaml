# The items of three checklists, by their own numbers and in our words.
#
# evidence: the method of Evidence (evidence.py) that says what a study shows of the item. Without one, the item is the author's.
# author:   what the author must add. With it the item is never ticked, even where the report shows a part of it.

METRICS:
  about: The METhodological RadiomICs Score (Kocak et al. 2024) rates the methods of a radiomics study. No total score is given, because only the author can answer some items.
  table: checklist
  items:
    1: {item: Follows a reporting guideline, author: "Name it, such as CLEAR or TRIPOD+AI."}
    2: {item: Eligibility criteria fit the intended population, author: State how the cases were selected.}
    3: {item: The reference standard is sound, author: State how the outcome was established.}
    4: {item: Several centres took part, evidence: centres}
    5: {item: The imaging is used in clinical practice}
    6: {item: The imaging protocol is given, author: Give the scanners and acquisition parameters.}
    7: {item: The time from imaging to the reference standard is given}
    8: {item: Segmentation is described, author: "State who segmented the ROIs, and how."}
    9: {item: Automatic segmentation is evaluated, author: Applies only if segmentation was automatic.}
    10: {item: Test segmentations come from one reader or tool}
    11: {item: Image preprocessing is appropriate and described, evidence: preprocessing}
    12: {item: The feature software is standardised, evidence: standardised_software}
    13: {item: Extraction parameters are given, evidence: extraction}
    14: {item: Unstable features are removed, evidence: stability_filter}
    15: {item: Redundant features are removed, evidence: redundancy}
    16: {item: The number of inputs suits the cohort's size, evidence: dimensionality}
    17: {item: An end-to-end network's robustness is assessed, evidence: end_to_end}
    18: {item: Data are partitioned without leakage, evidence: leakage}
    19: {item: Confounders are addressed, evidence: confounders}
    20: {item: The performance metrics suit the task, evidence: metrics}
    21: {item: Uncertainty is given, evidence: uncertainty}
    22: {item: Calibration is assessed, evidence: calibration}
    23: {item: "One sequence is used, or several are shown to do better", evidence: sequences}
    24: {item: Compared with a non-radiomic approach, evidence: clinical_baseline}
    25: {item: Compared with a simple model, evidence: volume_baseline}
    26: {item: Tested internally, evidence: internal_test}
    27: {item: Tested externally, evidence: external_test}
    28: {item: Data are available, author: features.csv can be shared.}
    29: {item: Code is available, author: "Share params.yaml, and name radloom's version."}
    30: {item: The model is available, author: Share its bundle.}

CLEAR:
  about: The CheckList for EvaluAtion of Radiomics research (Kocak et al. 2023) says what a radiomics paper reports.
  table: checklist_clear
  items:
    1: {item: The title says that radiomics was used}
    2: {item: The abstract is structured and stands alone}
    3: {item: The keywords point to radiomics}
    4: {item: The introduction sets out the problem and what is known}
    5: {item: It says why radiomics suits the problem}
    6: {item: It states the aims}
    7: {item: The guidelines that were followed are named, author: "Cite CLEAR, and submit this table."}
    8: {item: "Approval, consent and the protection of data are covered"}
    9: {item: The size of the sample is explained}
    10: {item: "The design is named, such as a retrospective cohort"}
    11: {item: The rules for inclusion and exclusion are given}
    12: {item: A diagram shows the steps of the analysis}
    13: {item: The origin of the data is given}
    14: {item: Earlier papers on the same patients are declared}
    15: {item: The division of the data is described, evidence: leakage}
    16: {item: Acquisition and reconstruction are described, author: Give the scanners and acquisition parameters.}
    17: {item: The clinical predictors are defined, evidence: clinical_variables, author: State how and when they were recorded.}
    18: {item: The outcome is defined, author: State how it was established.}
    19: {item: The way of segmenting is described, author: "Name the software, and say whether it was manual or automatic."}
    20: {item: Those who segmented are described, author: Give their number and experience.}
    21: {item: The preparation of the images is described, evidence: preprocessing}
    22: {item: Any resampling is given with its settings, evidence: resampling}
    23: {item: The discretisation is given with its settings, evidence: discretisation}
    24: {item: Any filters applied to the images are named, evidence: extraction}
    25: {item: The kind of features and their software are named, evidence: extraction}
    26: {item: The families of features are named, evidence: feature_families}
    27: {item: The features are counted, evidence: feature_count}
    28: {item: All other settings are said to be the defaults, evidence: default_settings}
    29: {item: The treatment of missing values is described, evidence: missing_values}
    30: {item: "The sizes of the classes are given, with any correction for them", evidence: class_balance}
    31: {item: The features' dependence on the segmentation is examined, evidence: reliability}
    32: {item: The scaling of the features is described, evidence: in_methods}
    33: {item: Any selection or compression of features is described, evidence: in_methods}
    34: {item: The learning algorithm is described, evidence: in_methods}
    35: {item: Fitting and the choice of hyperparameters are described, evidence: in_methods}
    36: {item: Confounders are looked for and dealt with, evidence: confounders}
    37: {item: The choice of the final model is explained, evidence: model_choice}
    38: {item: The test is said to be internal or external, evidence: kind_of_test}
    39: {item: The metrics are named and justified, evidence: metrics, author: Say why they suit the clinical question.}
    40: {item: The way of measuring uncertainty is given, evidence: uncertainty}
    41: {item: The statistical tests between models are named, evidence: comparisons}
    42: {item: The model is compared with clinical and combined ones, evidence: added_value}
    43: {item: The way of explaining the model is described, evidence: explanation}
    44: {item: The patients of each set are characterised, evidence: characteristics}
    45: {item: A diagram accounts for all eligible patients, evidence: flow, author: Add those who were excluded before the sheet was made.}
    46: {item: The selected features are listed with their statistics, evidence: explanation, author: Add their distributions by outcome.}
    47: {item: The performance is reported for each set, evidence: performance}
    48: {item: The results of the clinical and combined models are reported, evidence: added_value}
    49: {item: The discussion sums up the findings}
    50: {item: It sets them against earlier studies}
    51: {item: It says what they mean for practice}
    52: {item: It weighs what is strong and weak in the study, evidence: limitations}
    53: {item: Scans and masks are shared (optional)}
    54: {item: The values of the features are shared, author: features.csv can be shared.}
    55: {item: The settings of the extraction are shared, author: Share params.yaml.}
    56: {item: The code that fits the models is shared, author: "Share params.yaml, and name radloom's version."}
    57: {item: The fitted model is shared, author: Share its bundle.}
    58: {item: Others can try the model without programming (optional), author: radloom predict applies a bundle to new cases.}

TRIPOD+AI:
  about: TRIPOD+AI (Collins et al. 2024) says what a paper on a prediction model reports.
  table: checklist_tripod_ai
  items:
    1: {item: "The title names a prediction model, its population and its outcome"}
    2: {item: The abstract follows the checklist for abstracts}
    3a: {item: The clinical problem and the existing models are introduced}
    3b: {item: "It is said for whom, by whom and at what point in care the model would be used"}
    3c: {item: Known inequalities in health between groups are mentioned}
    4: {item: "The aim is stated: to develop a model, to test one, or both"}
    5a: {item: The origin of each set of data is given and justified}
    5b: {item: The periods of recruitment and follow-up are dated}
    6a: {item: The setting and the centres are described, evidence: centres, author: Give the level of care and the locations.}
    6b: {item: The rules for inclusion and exclusion are given}
    6c: {item: Treatments and their role in the analysis are described}
    7: {item: The preparation and checking of the data are described, evidence: preprocessing, author: Say whether they were the same for all groups of patients.}
    8a: {item: The outcome and its time horizon are defined, author: "State how and when it was established, and for survival what time zero is."}
    8b: {item: Those who judged the outcome are described}
    8c: {item: Any blinding of those judges is reported}
    9a: {item: The choice of candidate predictors is explained}
    9b: {item: "Each predictor is defined, with the time and manner of its measurement", evidence: extraction, author: State when the scans and any clinical variables were obtained.}
    9c: {item: Those who judged a predictor are described, author: This includes those who segmented the ROIs.}
    10: {item: The size of each set is explained and shown to suffice, evidence: dimensionality, author: Say how the size was decided.}
    11: {item: Missing values and omitted cases are accounted for, evidence: missing_values}
    12a: {item: It is said which data served for fitting and which for testing, evidence: leakage}
    12b: {item: The coding and scaling of the predictors are described, evidence: in_methods}
    12c: {item: "The model, its fitting and tuning, and its internal validation are described", evidence: in_methods, author: Say why this kind of model was chosen.}
    12d: {item: The treatment of differences between centres is described, evidence: results_by_centre}
    12e: {item: The metrics and plots are named and justified, evidence: metrics, author: Say why they suit the clinical question.}
    12f: {item: Any adjustment of the model after testing is described, evidence: updating}
    12g: {item: It is said how the predictions for the test were computed, author: "Say that radloom computed them, and share the bundle."}
    13: {item: Any correction for unequal classes is explained, evidence: imbalance_correction}
    14: {item: Any steps towards fairness are explained}
    15: {item: "The model's output is stated, with the origin of any threshold", evidence: in_methods}
    16: {item: Differences in how the development and test data arose are named, evidence: sets_compared, author: "Compare their settings, eligibility and definitions."}
    17: {item: The ethics committee and the consent are named}
    18a: {item: The funders and their part are named}
    18b: {item: Competing interests are declared}
    18c: {item: "The protocol can be found, or is said not to exist"}
    18d: {item: "The registration is given, or is said not to exist"}
    18e: {item: It is said whether the data can be had, author: features.csv can be shared.}
    18f: {item: It is said whether the code can be had, author: "Share params.yaml, and name radloom's version."}
    19: {item: Any part that patients or the public took is described}
    20a: {item: "The patients are traced through the study, with their outcomes and follow-up", evidence: flow, author: Add those who were excluded before the sheet was made.}
    20b: {item: The patients are characterised, evidence: characteristics, author: "Add dates, treatments, and differences between demographic groups."}
    20c: {item: The test set is set beside the development set, evidence: sets_compared}
    21: {item: Patients and outcomes are counted for each analysis, evidence: counts}
    22: {item: The model is given fully enough for others to apply it, evidence: formula, author: "Share its bundle, and state the terms of use."}
    23a: {item: "The performance has confidence intervals, also in the main subgroups", evidence: subgroups}
    23b: {item: The performance is reported by centre, evidence: results_by_centre}
    24: {item: The results of any adjusted model are reported, evidence: updating}
    25: {item: "The results are interpreted, also as to fairness"}
    26: {item: The limitations and their effects are discussed, evidence: limitations}
    27a: {item: It is said what users should do about poor or missing inputs}
    27b: {item: It is said what users must do and know to apply the model, author: New cases must be segmented as the training cases were.}
    27c: {item: Further research is proposed}
