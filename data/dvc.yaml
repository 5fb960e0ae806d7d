# The synthetic cohort of `make run`. The pipeline in ../dvc.yaml finds this stage through data.root.
stages:
  demo:
    cmd: radloom demo demo
    deps:
      - ../src/radloom/cohort/demo.py
    outs:
      - demo:
          persist: true  # so that a file edited by hand stays edited
