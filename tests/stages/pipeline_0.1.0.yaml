# Each stage lists the parameters and the code that it reads, so `dvc repro` reruns only what a change affects.
vars:
  - code: .radloom

stages:
  check:
    cmd: radloom check
    params: [data, extract, cv]
    deps:
      - ${data.root}
      - ${code}/cohort
      - ${code}/evaluation
      - ${code}/features
      - ${code}/ranks.py
      - ${code}/stages/check.py
      - ${code}/stages/scanning
      - ${code}/stages/sheet_checks.py
    outs:
      - results/check.csv
      - results/check.html

  extract:
    cmd: radloom extract
    params: [data, extract]
    deps:
      - ${data.root}
      - results/check.csv
      - ${code}/cohort
      - ${code}/features
      - ${code}/params/extract.py
      - ${code}/params/study.py
      - ${code}/volume.py
      - ${code}/stages/extract.py
      - ${code}/stages/repeats.py
      - ${code}/stages/scanning
      - ${code}/stages/sources.py
    outs:
      - results/features.parquet
      - results/features.csv
      - results/repeats.parquet
      - results/exclusions.csv
      - results/recurrence.json
      - results/extract.json

  preprocess:
    cmd: radloom preprocess
    params: [data, cv, prepare]
    deps:
      - ${data.root}
      - results/features.parquet
      - results/repeats.parquet
      - results/extract.json
      - ${code}/cohort
      - ${code}/evaluation
      - ${code}/inference
      - ${code}/params/study.py
      - ${code}/ranks.py
      - ${code}/stages/fitting
      - ${code}/stages/preprocess.py
      - ${code}/stages/sources.py
      - ${code}/stages/study.py
    outs:
      - results/preprocess

  search:
    cmd: radloom search
    params: [search, device]
    deps:
      - results/preprocess
      - ${code}/inference
      - ${code}/models
      - ${code}/params/models.py
      - ${code}/stages/fitting
      - ${code}/stages/search.py
      - ${code}/stages/study.py
    outs:
      - results/search:
          persist: true  # an interrupted search keeps its finished splits

  train:
    foreach: ${models}
    do:
      cmd: radloom train --model ${key}
      params:
        - models.${key}
        - search
        - device
      deps:
        - results/preprocess
        - results/search
        - ${code}/inference
        - ${code}/models
        - ${code}/params/models.py
        - ${code}/ranks.py
        - ${code}/stages/bundles.py
        - ${code}/stages/fitting
        - ${code}/stages/study.py
        - ${code}/stages/train.py
      outs:
        - results/models/${key}

  evaluate:
    cmd: radloom evaluate
    params: [models]
    deps:
      - results/preprocess
      - results/recurrence.json
      - results/search
      - results/models
      - ${code}/evaluation
      - ${code}/ranks.py
      - ${code}/stages/evaluate.py
      - ${code}/stages/figures.py
    outs:
      - results/predictions.csv
      - results/report.html
      - results/figures
      - results/tables
      - results/plots
      - results/evaluate.json
    metrics:
      - results/metrics.json

  register:
    cmd: radloom register
    params: [tracking]
    deps:
      - results/extract.json
      - results/models
      - results/evaluate.json
      - results/metrics.json
      - results/report.html
    outs:
      - results/register.json:
          persist: true  # so that DVC runs the stage, and does not restore its receipt from the cache

plots:
  - results/plots:
      x: fpr
      y: tpr
      x_label: 1 - specificity
      y_label: Sensitivity
  - results/figures
