# Each stage lists the parameters that it reads, so `dvc repro` reruns only what a change affects.
# After a change to the code all stages run, and take from results/cache whatever it does not affect.
vars:
  - code: src/radloom

stages:
  check:
    cmd: radloom check
    params: [data, extract, cv]
    deps:
      - ${data.root}
      - ${code}
    outs:
      - results/check.csv
      - results/check.html
      - results/check_pages

  extract:
    cmd: radloom extract
    params: [data, extract]
    deps:
      - ${data.root}
      - results/check.csv
      - ${code}
    outs:
      - results/features.parquet
      - results/features.csv
      - results/repeats.parquet
      - results/exclusions.csv
      - results/ibsi_identifiers.csv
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
      - ${code}
    outs:
      - results/preprocess

  search:
    cmd: radloom search
    params: [search, device, models]  # it trains autoencoders only if a model uses them
    deps:
      - results/preprocess
      - ${code}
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
        - ${code}
      outs:
        - results/models/${key}

  evaluate:
    cmd: radloom evaluate
    params: [models, report]
    deps:
      - results/preprocess
      - results/recurrence.json
      - results/search
      - results/models
      - ${code}
    outs:
      - results/headline.json
      - results/metrics.json
      - results/predictions.csv
      - results/report.html
      - results/report.docx
      - results/figures
      - results/tables
      - results/plots
      - results/evaluate.json
    metrics:
      - results/summary.json

  register:
    cmd: radloom register
    params: [tracking]
    deps:
      - results/extract.json
      - results/models
      - results/evaluate.json
      - results/headline.json
      - results/metrics.json
      - results/report.html
      - results/report.docx
      - ${code}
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
