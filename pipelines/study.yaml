# PIPELINE DEFINITION
# Name: radloom-study
# Description: From a cohort to validated, registered models.
# Inputs:
#    request: str
components:
  comp-anchor:
    executorLabel: exec-anchor
    outputDefinitions:
      artifacts:
        mark:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
  comp-evaluate:
    executorLabel: exec-evaluate
    inputDefinitions:
      artifacts:
        encoders:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        features:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        models:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        study:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
      parameters:
        job:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        metrics:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
        report:
          artifactType:
            schemaTitle: system.HTML
            schemaVersion: 0.0.1
        results:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        roc:
          artifactType:
            schemaTitle: system.ClassificationMetrics
            schemaVersion: 0.0.1
        word_report:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
  comp-extract:
    executorLabel: exec-extract
    inputDefinitions:
      artifacts:
        anchor:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        shards:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
          isArtifactList: true
      parameters:
        job:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        check:
          artifactType:
            schemaTitle: system.HTML
            schemaVersion: 0.0.1
        features:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
  comp-extract-cases:
    executorLabel: exec-extract-cases
    inputDefinitions:
      artifacts:
        anchor:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        job:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        cases:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
  comp-for-loop-1:
    dag:
      outputs:
        artifacts:
          pipelinechannel--extract-cases-cases:
            artifactSelectors:
            - outputArtifactKey: cases
              producerSubtask: extract-cases
      tasks:
        extract-cases:
          cachingOptions:
            enableCache: true
          componentRef:
            name: comp-extract-cases
          inputs:
            artifacts:
              anchor:
                componentInputArtifact: pipelinechannel--anchor-mark
            parameters:
              job:
                componentInputParameter: pipelinechannel--stop-on-error-Output-loop-item
          retryPolicy:
            backoffDuration: 30s
            backoffFactor: 2.0
            backoffMaxDuration: 604800s
            maxRetryCount: 2
            policy: POLICY_ALWAYS
          taskInfo:
            name: extract-cases
    inputDefinitions:
      artifacts:
        pipelinechannel--anchor-mark:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--stop-on-error-Output:
          parameterType: LIST
        pipelinechannel--stop-on-error-Output-loop-item:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        pipelinechannel--extract-cases-cases:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
          isArtifactList: true
  comp-for-loop-2:
    dag:
      outputs:
        artifacts:
          pipelinechannel--search-splits-encoders:
            artifactSelectors:
            - outputArtifactKey: encoders
              producerSubtask: search-splits
      tasks:
        search-splits:
          cachingOptions:
            enableCache: true
          componentRef:
            name: comp-search-splits
          inputs:
            artifacts:
              study:
                componentInputArtifact: pipelinechannel--preprocess-study
            parameters:
              job:
                componentInputParameter: pipelinechannel--stop-on-error-2-Output-loop-item
          retryPolicy:
            backoffDuration: 30s
            backoffFactor: 2.0
            backoffMaxDuration: 604800s
            maxRetryCount: 2
            policy: POLICY_ALWAYS
          taskInfo:
            name: search-splits
    inputDefinitions:
      artifacts:
        pipelinechannel--preprocess-study:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--stop-on-error-2-Output:
          parameterType: LIST
        pipelinechannel--stop-on-error-2-Output-loop-item:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        pipelinechannel--search-splits-encoders:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
          isArtifactList: true
  comp-for-loop-3:
    dag:
      outputs:
        artifacts:
          pipelinechannel--train-networks-splits:
            artifactSelectors:
            - outputArtifactKey: splits
              producerSubtask: train-networks
      tasks:
        train-networks:
          cachingOptions:
            enableCache: true
          componentRef:
            name: comp-train-networks
          inputs:
            artifacts:
              encoders:
                componentInputArtifact: pipelinechannel--search-encoders
              study:
                componentInputArtifact: pipelinechannel--preprocess-study
            parameters:
              job:
                componentInputParameter: pipelinechannel--stop-on-error-3-Output-loop-item
          retryPolicy:
            backoffDuration: 30s
            backoffFactor: 2.0
            backoffMaxDuration: 604800s
            maxRetryCount: 2
            policy: POLICY_ALWAYS
          taskInfo:
            name: train-networks
    inputDefinitions:
      artifacts:
        pipelinechannel--preprocess-study:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        pipelinechannel--search-encoders:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--stop-on-error-3-Output:
          parameterType: LIST
        pipelinechannel--stop-on-error-3-Output-loop-item:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        pipelinechannel--train-networks-splits:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
          isArtifactList: true
  comp-for-loop-4:
    dag:
      outputs:
        artifacts:
          pipelinechannel--train-others-splits:
            artifactSelectors:
            - outputArtifactKey: splits
              producerSubtask: train-others
      tasks:
        train-others:
          cachingOptions:
            enableCache: true
          componentRef:
            name: comp-train-others
          inputs:
            artifacts:
              study:
                componentInputArtifact: pipelinechannel--preprocess-study
            parameters:
              job:
                componentInputParameter: pipelinechannel--stop-on-error-4-Output-loop-item
          retryPolicy:
            backoffDuration: 30s
            backoffFactor: 2.0
            backoffMaxDuration: 604800s
            maxRetryCount: 2
            policy: POLICY_ALWAYS
          taskInfo:
            name: train-others
    inputDefinitions:
      artifacts:
        pipelinechannel--preprocess-study:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--stop-on-error-4-Output:
          parameterType: LIST
        pipelinechannel--stop-on-error-4-Output-loop-item:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        pipelinechannel--train-others-splits:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
          isArtifactList: true
  comp-plan:
    executorLabel: exec-plan
    inputDefinitions:
      parameters:
        request:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        check:
          artifactType:
            schemaTitle: system.HTML
            schemaVersion: 0.0.1
      parameters:
        case_shards:
          parameterType: LIST
        evaluate:
          parameterType: STRING
        extract:
          parameterType: STRING
        models:
          parameterType: STRING
        preprocess:
          parameterType: STRING
        register:
          parameterType: STRING
  comp-plan-training:
    executorLabel: exec-plan-training
    inputDefinitions:
      artifacts:
        study:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
      parameters:
        job:
          parameterType: STRING
    outputDefinitions:
      parameters:
        network_shards:
          parameterType: LIST
        plain_shards:
          parameterType: LIST
        search:
          parameterType: STRING
        search_shards:
          parameterType: LIST
  comp-preprocess:
    executorLabel: exec-preprocess
    inputDefinitions:
      artifacts:
        features:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
      parameters:
        job:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        study:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
  comp-register:
    executorLabel: exec-register
    inputDefinitions:
      artifacts:
        results:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
      parameters:
        job:
          parameterType: STRING
    outputDefinitions:
      parameters:
        jobs:
          parameterType: LIST
        receipt:
          parameterType: STRING
  comp-search:
    executorLabel: exec-search
    inputDefinitions:
      artifacts:
        shards:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
          isArtifactList: true
        study:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
      parameters:
        job:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        encoders:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
  comp-search-splits:
    executorLabel: exec-search-splits
    inputDefinitions:
      artifacts:
        study:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
      parameters:
        job:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        encoders:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
  comp-stop-on-error:
    executorLabel: exec-stop-on-error
    inputDefinitions:
      parameters:
        jobs:
          parameterType: LIST
    outputDefinitions:
      parameters:
        Output:
          parameterType: LIST
  comp-stop-on-error-2:
    executorLabel: exec-stop-on-error-2
    inputDefinitions:
      parameters:
        jobs:
          parameterType: LIST
    outputDefinitions:
      parameters:
        Output:
          parameterType: LIST
  comp-stop-on-error-3:
    executorLabel: exec-stop-on-error-3
    inputDefinitions:
      parameters:
        jobs:
          parameterType: LIST
    outputDefinitions:
      parameters:
        Output:
          parameterType: LIST
  comp-stop-on-error-4:
    executorLabel: exec-stop-on-error-4
    inputDefinitions:
      parameters:
        jobs:
          parameterType: LIST
    outputDefinitions:
      parameters:
        Output:
          parameterType: LIST
  comp-stop-on-error-5:
    executorLabel: exec-stop-on-error-5
    inputDefinitions:
      parameters:
        jobs:
          parameterType: LIST
    outputDefinitions:
      parameters:
        Output:
          parameterType: LIST
  comp-train:
    executorLabel: exec-train
    inputDefinitions:
      artifacts:
        networks:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
          isArtifactList: true
        others:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
          isArtifactList: true
        study:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
      parameters:
        job:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        models:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
  comp-train-networks:
    executorLabel: exec-train-networks
    inputDefinitions:
      artifacts:
        encoders:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        study:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
      parameters:
        job:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        splits:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
  comp-train-others:
    executorLabel: exec-train-others
    inputDefinitions:
      artifacts:
        study:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
      parameters:
        job:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        splits:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
deploymentSpec:
  executors:
    exec-anchor:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - anchor
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef anchor(mark: Output[Artifact]):\n    \"\"\"Makes an artifact\
          \ that is at least as old as any shard of the extraction.\"\"\"\n    from\
          \ pathlib import Path\n\n    Path(mark.path).touch()\n\n"
        image: radloom:cpu
        resources:
          cpuLimit: 1.0
          cpuRequest: 1.0
          memoryLimit: 2.147483648
          memoryRequest: 2.147483648
          resourceCpuLimit: '1'
          resourceCpuRequest: '1'
          resourceMemoryLimit: 2Gi
          resourceMemoryRequest: 2Gi
    exec-evaluate:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - evaluate
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef evaluate(\n    job: str,\n    features: Input[Dataset],\n   \
          \ study: Input[Dataset],\n    encoders: Input[Model],\n    models: Input[Model],\n\
          \    results: Output[Dataset],\n    report: Output[HTML],\n    word_report:\
          \ Output[Artifact],\n    metrics: Output[Metrics],\n    roc: Output[ClassificationMetrics],\n\
          ):\n    from radloom.kubeflow import steps\n\n    inputs = [each.path for\
          \ each in (features, study, encoders, models)]\n    scores, curve = steps.evaluate(job,\
          \ inputs, results.path, report.path, word_report.path)\n    for name, score\
          \ in scores.items():\n        metrics.log_metric(name, score)\n    if curve:\n\
          \        roc.log_roc_curve(*curve)\n\n"
        image: radloom:cpu
        resources:
          cpuLimit: 4.0
          cpuRequest: 4.0
          memoryLimit: 8.589934592
          memoryRequest: 8.589934592
          resourceCpuLimit: '4'
          resourceCpuRequest: '4'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 8Gi
    exec-extract:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - extract
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef extract(\n    job: str, anchor: Input[Artifact], shards: Input[List[Dataset]],\
          \ features: Output[Dataset], check: Output[HTML]\n):\n    from radloom.kubeflow\
          \ import steps\n\n    steps.extract(job, [shard.path for shard in shards],\
          \ features.path, check)\n\n"
        image: radloom:cpu
        resources:
          cpuLimit: 4.0
          cpuRequest: 4.0
          memoryLimit: 8.589934592
          memoryRequest: 8.589934592
          resourceCpuLimit: '4'
          resourceCpuRequest: '4'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 8Gi
    exec-extract-cases:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - extract_cases
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef extract_cases(job: str, anchor: Input[Artifact], cases: Output[Dataset]):\n\
          \    from radloom.kubeflow import steps\n\n    steps.extract_cases(job,\
          \ cases.path)\n\n"
        image: radloom:cpu
        resources:
          cpuLimit: 4.0
          cpuRequest: 4.0
          memoryLimit: 8.589934592
          memoryRequest: 8.589934592
          resourceCpuLimit: '4'
          resourceCpuRequest: '4'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 8Gi
    exec-plan:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - plan
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef plan(request: str, check: Output[HTML]) -> NamedTuple(\n    \"\
          Jobs\", case_shards=List[str], extract=str, preprocess=str, models=str,\
          \ evaluate=str, register=str\n):\n    from collections import namedtuple\n\
          \n    from radloom.kubeflow import planning\n\n    jobs = planning.plan(request,\
          \ check)\n    return namedtuple(\"Jobs\", jobs)(**jobs)\n\n"
        image: radloom:cpu
        resources:
          cpuLimit: 4.0
          cpuRequest: 4.0
          memoryLimit: 8.589934592
          memoryRequest: 8.589934592
          resourceCpuLimit: '4'
          resourceCpuRequest: '4'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 8Gi
    exec-plan-training:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - plan_training
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef plan_training(job: str, study: Input[Dataset]) -> NamedTuple(\n\
          \    \"Jobs\", search_shards=List[str], search=str, network_shards=List[str],\
          \ plain_shards=List[str]\n):\n    from collections import namedtuple\n\n\
          \    from radloom.kubeflow import planning\n\n    jobs = planning.plan_training(job,\
          \ [study.path])\n    return namedtuple(\"Jobs\", jobs)(**jobs)\n\n"
        image: radloom:cpu
        resources:
          cpuLimit: 4.0
          cpuRequest: 4.0
          memoryLimit: 8.589934592
          memoryRequest: 8.589934592
          resourceCpuLimit: '4'
          resourceCpuRequest: '4'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 8Gi
    exec-preprocess:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - preprocess
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef preprocess(job: str, features: Input[Dataset], study: Output[Dataset]):\n\
          \    from radloom.kubeflow import steps\n\n    steps.preprocess(job, [features.path],\
          \ study.path)\n\n"
        image: radloom:cpu
        resources:
          cpuLimit: 4.0
          cpuRequest: 4.0
          memoryLimit: 8.589934592
          memoryRequest: 8.589934592
          resourceCpuLimit: '4'
          resourceCpuRequest: '4'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 8Gi
    exec-register:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - register
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef register(job: str, results: Input[Dataset]) -> NamedTuple(\"\
          Outputs\", receipt=str, jobs=List[str]):\n    from radloom.kubeflow import\
          \ steps\n\n    return steps.register(job, [results.path])\n\n"
        image: radloom:cpu
        resources:
          cpuLimit: 1.0
          cpuRequest: 1.0
          memoryLimit: 2.147483648
          memoryRequest: 2.147483648
          resourceCpuLimit: '1'
          resourceCpuRequest: '1'
          resourceMemoryLimit: 2Gi
          resourceMemoryRequest: 2Gi
    exec-search:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - search
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef search(job: str, study: Input[Dataset], shards: Input[List[Model]],\
          \ encoders: Output[Model]):\n    from radloom.kubeflow import steps\n\n\
          \    steps.search(\"search\", job, [study.path, *(shard.path for shard in\
          \ shards)], encoders.path)\n\n"
        image: radloom:cpu
        resources:
          cpuLimit: 4.0
          cpuRequest: 4.0
          memoryLimit: 8.589934592
          memoryRequest: 8.589934592
          resourceCpuLimit: '4'
          resourceCpuRequest: '4'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 8Gi
    exec-search-splits:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - search_splits
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef search_splits(job: str, study: Input[Dataset], encoders: Output[Model]):\n\
          \    from radloom.kubeflow import steps\n\n    steps.search(\"search-splits\"\
          , job, [study.path], encoders.path)\n\n"
        image: radloom:cuda
        resources:
          accelerator:
            count: '1'
            resourceCount: '1'
            resourceType: nvidia.com/gpu
            type: nvidia.com/gpu
          cpuLimit: 4.0
          cpuRequest: 4.0
          memoryLimit: 8.589934592
          memoryRequest: 8.589934592
          resourceCpuLimit: '4'
          resourceCpuRequest: '4'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 8Gi
    exec-stop-on-error:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - stop_on_error
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef stop_on_error(jobs: List[str]) -> List[str]:\n    \"\"\"Fails\
          \ the run if an earlier step found an error in the study. Else it gives\
          \ the jobs, for a loop.\"\"\"\n    from radloom.kubeflow import steps\n\n\
          \    steps.stop_on_error(jobs)\n    return jobs\n\n"
        image: radloom:cpu
        resources:
          cpuLimit: 1.0
          cpuRequest: 1.0
          memoryLimit: 2.147483648
          memoryRequest: 2.147483648
          resourceCpuLimit: '1'
          resourceCpuRequest: '1'
          resourceMemoryLimit: 2Gi
          resourceMemoryRequest: 2Gi
    exec-stop-on-error-2:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - stop_on_error
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef stop_on_error(jobs: List[str]) -> List[str]:\n    \"\"\"Fails\
          \ the run if an earlier step found an error in the study. Else it gives\
          \ the jobs, for a loop.\"\"\"\n    from radloom.kubeflow import steps\n\n\
          \    steps.stop_on_error(jobs)\n    return jobs\n\n"
        image: radloom:cpu
        resources:
          cpuLimit: 1.0
          cpuRequest: 1.0
          memoryLimit: 2.147483648
          memoryRequest: 2.147483648
          resourceCpuLimit: '1'
          resourceCpuRequest: '1'
          resourceMemoryLimit: 2Gi
          resourceMemoryRequest: 2Gi
    exec-stop-on-error-3:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - stop_on_error
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef stop_on_error(jobs: List[str]) -> List[str]:\n    \"\"\"Fails\
          \ the run if an earlier step found an error in the study. Else it gives\
          \ the jobs, for a loop.\"\"\"\n    from radloom.kubeflow import steps\n\n\
          \    steps.stop_on_error(jobs)\n    return jobs\n\n"
        image: radloom:cpu
        resources:
          cpuLimit: 1.0
          cpuRequest: 1.0
          memoryLimit: 2.147483648
          memoryRequest: 2.147483648
          resourceCpuLimit: '1'
          resourceCpuRequest: '1'
          resourceMemoryLimit: 2Gi
          resourceMemoryRequest: 2Gi
    exec-stop-on-error-4:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - stop_on_error
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef stop_on_error(jobs: List[str]) -> List[str]:\n    \"\"\"Fails\
          \ the run if an earlier step found an error in the study. Else it gives\
          \ the jobs, for a loop.\"\"\"\n    from radloom.kubeflow import steps\n\n\
          \    steps.stop_on_error(jobs)\n    return jobs\n\n"
        image: radloom:cpu
        resources:
          cpuLimit: 1.0
          cpuRequest: 1.0
          memoryLimit: 2.147483648
          memoryRequest: 2.147483648
          resourceCpuLimit: '1'
          resourceCpuRequest: '1'
          resourceMemoryLimit: 2Gi
          resourceMemoryRequest: 2Gi
    exec-stop-on-error-5:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - stop_on_error
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef stop_on_error(jobs: List[str]) -> List[str]:\n    \"\"\"Fails\
          \ the run if an earlier step found an error in the study. Else it gives\
          \ the jobs, for a loop.\"\"\"\n    from radloom.kubeflow import steps\n\n\
          \    steps.stop_on_error(jobs)\n    return jobs\n\n"
        image: radloom:cpu
        resources:
          cpuLimit: 1.0
          cpuRequest: 1.0
          memoryLimit: 2.147483648
          memoryRequest: 2.147483648
          resourceCpuLimit: '1'
          resourceCpuRequest: '1'
          resourceMemoryLimit: 2Gi
          resourceMemoryRequest: 2Gi
    exec-train:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - train
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef train(\n    job: str, study: Input[Dataset], networks: Input[List[Dataset]],\
          \ others: Input[List[Dataset]], models: Output[Model]\n):\n    from radloom.kubeflow\
          \ import steps\n\n    steps.train(\"train\", job, [study.path, *(shard.path\
          \ for shard in [*networks, *others])], models.path)\n\n"
        image: radloom:cpu
        resources:
          cpuLimit: 4.0
          cpuRequest: 4.0
          memoryLimit: 8.589934592
          memoryRequest: 8.589934592
          resourceCpuLimit: '4'
          resourceCpuRequest: '4'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 8Gi
    exec-train-networks:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - train_networks
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef train_networks(job: str, study: Input[Dataset], encoders: Input[Model],\
          \ splits: Output[Dataset]):\n    from radloom.kubeflow import steps\n\n\
          \    steps.train(\"train-networks\", job, [study.path, encoders.path], splits.path)\n\
          \n"
        image: radloom:cuda
        resources:
          accelerator:
            count: '1'
            resourceCount: '1'
            resourceType: nvidia.com/gpu
            type: nvidia.com/gpu
          cpuLimit: 4.0
          cpuRequest: 4.0
          memoryLimit: 8.589934592
          memoryRequest: 8.589934592
          resourceCpuLimit: '4'
          resourceCpuRequest: '4'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 8Gi
    exec-train-others:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - train_others
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef train_others(job: str, study: Input[Dataset], splits: Output[Dataset]):\n\
          \    from radloom.kubeflow import steps\n\n    steps.train(\"train-others\"\
          , job, [study.path], splits.path)\n\n"
        image: radloom:cpu
        resources:
          cpuLimit: 4.0
          cpuRequest: 4.0
          memoryLimit: 8.589934592
          memoryRequest: 8.589934592
          resourceCpuLimit: '4'
          resourceCpuRequest: '4'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 8Gi
pipelineInfo:
  description: From a cohort to validated, registered models.
  name: radloom-study
root:
  dag:
    tasks:
      anchor:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-anchor
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 604800s
          maxRetryCount: 2
          policy: POLICY_ALWAYS
        taskInfo:
          name: anchor
      evaluate:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-evaluate
        dependentTasks:
        - extract
        - plan
        - preprocess
        - search
        - train
        inputs:
          artifacts:
            encoders:
              taskOutputArtifact:
                outputArtifactKey: encoders
                producerTask: search
            features:
              taskOutputArtifact:
                outputArtifactKey: features
                producerTask: extract
            models:
              taskOutputArtifact:
                outputArtifactKey: models
                producerTask: train
            study:
              taskOutputArtifact:
                outputArtifactKey: study
                producerTask: preprocess
          parameters:
            job:
              taskOutputParameter:
                outputParameterKey: evaluate
                producerTask: plan
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 604800s
          maxRetryCount: 2
          policy: POLICY_ALWAYS
        taskInfo:
          name: evaluate
      extract:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-extract
        dependentTasks:
        - anchor
        - for-loop-1
        - plan
        inputs:
          artifacts:
            anchor:
              taskOutputArtifact:
                outputArtifactKey: mark
                producerTask: anchor
            shards:
              taskOutputArtifact:
                outputArtifactKey: pipelinechannel--extract-cases-cases
                producerTask: for-loop-1
          parameters:
            job:
              taskOutputParameter:
                outputParameterKey: extract
                producerTask: plan
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 604800s
          maxRetryCount: 2
          policy: POLICY_ALWAYS
        taskInfo:
          name: extract
      for-loop-1:
        componentRef:
          name: comp-for-loop-1
        dependentTasks:
        - anchor
        - stop-on-error
        inputs:
          artifacts:
            pipelinechannel--anchor-mark:
              taskOutputArtifact:
                outputArtifactKey: mark
                producerTask: anchor
          parameters:
            pipelinechannel--stop-on-error-Output:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: stop-on-error
        iteratorPolicy:
          parallelismLimit: 16
        parameterIterator:
          itemInput: pipelinechannel--stop-on-error-Output-loop-item
          items:
            inputParameter: pipelinechannel--stop-on-error-Output
        taskInfo:
          name: for-loop-1
      for-loop-2:
        componentRef:
          name: comp-for-loop-2
        dependentTasks:
        - preprocess
        - stop-on-error-2
        inputs:
          artifacts:
            pipelinechannel--preprocess-study:
              taskOutputArtifact:
                outputArtifactKey: study
                producerTask: preprocess
          parameters:
            pipelinechannel--stop-on-error-2-Output:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: stop-on-error-2
        iteratorPolicy:
          parallelismLimit: 4
        parameterIterator:
          itemInput: pipelinechannel--stop-on-error-2-Output-loop-item
          items:
            inputParameter: pipelinechannel--stop-on-error-2-Output
        taskInfo:
          name: for-loop-2
      for-loop-3:
        componentRef:
          name: comp-for-loop-3
        dependentTasks:
        - preprocess
        - search
        - stop-on-error-3
        inputs:
          artifacts:
            pipelinechannel--preprocess-study:
              taskOutputArtifact:
                outputArtifactKey: study
                producerTask: preprocess
            pipelinechannel--search-encoders:
              taskOutputArtifact:
                outputArtifactKey: encoders
                producerTask: search
          parameters:
            pipelinechannel--stop-on-error-3-Output:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: stop-on-error-3
        iteratorPolicy:
          parallelismLimit: 4
        parameterIterator:
          itemInput: pipelinechannel--stop-on-error-3-Output-loop-item
          items:
            inputParameter: pipelinechannel--stop-on-error-3-Output
        taskInfo:
          name: for-loop-3
      for-loop-4:
        componentRef:
          name: comp-for-loop-4
        dependentTasks:
        - preprocess
        - stop-on-error-4
        inputs:
          artifacts:
            pipelinechannel--preprocess-study:
              taskOutputArtifact:
                outputArtifactKey: study
                producerTask: preprocess
          parameters:
            pipelinechannel--stop-on-error-4-Output:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: stop-on-error-4
        iteratorPolicy:
          parallelismLimit: 16
        parameterIterator:
          itemInput: pipelinechannel--stop-on-error-4-Output-loop-item
          items:
            inputParameter: pipelinechannel--stop-on-error-4-Output
        taskInfo:
          name: for-loop-4
      plan:
        cachingOptions: {}
        componentRef:
          name: comp-plan
        inputs:
          parameters:
            request:
              componentInputParameter: request
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 604800s
          maxRetryCount: 2
          policy: POLICY_ALWAYS
        taskInfo:
          name: plan
      plan-training:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-plan-training
        dependentTasks:
        - plan
        - preprocess
        inputs:
          artifacts:
            study:
              taskOutputArtifact:
                outputArtifactKey: study
                producerTask: preprocess
          parameters:
            job:
              taskOutputParameter:
                outputParameterKey: models
                producerTask: plan
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 604800s
          maxRetryCount: 2
          policy: POLICY_ALWAYS
        taskInfo:
          name: plan-training
      preprocess:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-preprocess
        dependentTasks:
        - extract
        - plan
        inputs:
          artifacts:
            features:
              taskOutputArtifact:
                outputArtifactKey: features
                producerTask: extract
          parameters:
            job:
              taskOutputParameter:
                outputParameterKey: preprocess
                producerTask: plan
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 604800s
          maxRetryCount: 2
          policy: POLICY_ALWAYS
        taskInfo:
          name: preprocess
      register:
        cachingOptions: {}
        componentRef:
          name: comp-register
        dependentTasks:
        - evaluate
        - plan
        inputs:
          artifacts:
            results:
              taskOutputArtifact:
                outputArtifactKey: results
                producerTask: evaluate
          parameters:
            job:
              taskOutputParameter:
                outputParameterKey: register
                producerTask: plan
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 604800s
          maxRetryCount: 2
          policy: POLICY_ALWAYS
        taskInfo:
          name: register
      search:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-search
        dependentTasks:
        - for-loop-2
        - plan-training
        - preprocess
        inputs:
          artifacts:
            shards:
              taskOutputArtifact:
                outputArtifactKey: pipelinechannel--search-splits-encoders
                producerTask: for-loop-2
            study:
              taskOutputArtifact:
                outputArtifactKey: study
                producerTask: preprocess
          parameters:
            job:
              taskOutputParameter:
                outputParameterKey: search
                producerTask: plan-training
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 604800s
          maxRetryCount: 2
          policy: POLICY_ALWAYS
        taskInfo:
          name: search
      stop-on-error:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-stop-on-error
        dependentTasks:
        - plan
        inputs:
          parameters:
            jobs:
              taskOutputParameter:
                outputParameterKey: case_shards
                producerTask: plan
        taskInfo:
          name: stop-on-error
      stop-on-error-2:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-stop-on-error-2
        dependentTasks:
        - plan-training
        inputs:
          parameters:
            jobs:
              taskOutputParameter:
                outputParameterKey: search_shards
                producerTask: plan-training
        taskInfo:
          name: stop-on-error-2
      stop-on-error-3:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-stop-on-error-3
        dependentTasks:
        - plan-training
        inputs:
          parameters:
            jobs:
              taskOutputParameter:
                outputParameterKey: network_shards
                producerTask: plan-training
        taskInfo:
          name: stop-on-error-3
      stop-on-error-4:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-stop-on-error-4
        dependentTasks:
        - plan-training
        inputs:
          parameters:
            jobs:
              taskOutputParameter:
                outputParameterKey: plain_shards
                producerTask: plan-training
        taskInfo:
          name: stop-on-error-4
      stop-on-error-5:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-stop-on-error-5
        dependentTasks:
        - register
        inputs:
          parameters:
            jobs:
              taskOutputParameter:
                outputParameterKey: jobs
                producerTask: register
        taskInfo:
          name: stop-on-error-5
      train:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-train
        dependentTasks:
        - for-loop-3
        - for-loop-4
        - plan
        - preprocess
        inputs:
          artifacts:
            networks:
              taskOutputArtifact:
                outputArtifactKey: pipelinechannel--train-networks-splits
                producerTask: for-loop-3
            others:
              taskOutputArtifact:
                outputArtifactKey: pipelinechannel--train-others-splits
                producerTask: for-loop-4
            study:
              taskOutputArtifact:
                outputArtifactKey: study
                producerTask: preprocess
          parameters:
            job:
              taskOutputParameter:
                outputParameterKey: models
                producerTask: plan
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 604800s
          maxRetryCount: 2
          policy: POLICY_ALWAYS
        taskInfo:
          name: train
  inputDefinitions:
    parameters:
      request:
        parameterType: STRING
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
---
platforms:
  kubernetes:
    deploymentSpec:
      executors:
        exec-anchor:
          activeDeadlineSeconds: '86400'
          fieldPathAsEnv:
          - fieldPath: metadata.name
            name: RADLOOM_POD
          - fieldPath: metadata.namespace
            name: RADLOOM_POD_NAMESPACE
          podMetadata:
            labels:
              app.kubernetes.io/name: radloom-pipeline
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
        exec-evaluate:
          activeDeadlineSeconds: '86400'
          fieldPathAsEnv:
          - fieldPath: metadata.name
            name: RADLOOM_POD
          - fieldPath: metadata.namespace
            name: RADLOOM_POD_NAMESPACE
          podMetadata:
            labels:
              app.kubernetes.io/name: radloom-pipeline
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
        exec-extract:
          activeDeadlineSeconds: '86400'
          fieldPathAsEnv:
          - fieldPath: metadata.name
            name: RADLOOM_POD
          - fieldPath: metadata.namespace
            name: RADLOOM_POD_NAMESPACE
          podMetadata:
            labels:
              app.kubernetes.io/name: radloom-pipeline
          pvcMount:
          - constant: radloom-cohort
            mountPath: /cohort
            pvcNameParameter:
              runtimeValue:
                constant: radloom-cohort
          secretAsEnv:
          - keyToEnv:
            - envVar: RADLOOM_AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: RADLOOM_AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            - envVar: RADLOOM_AWS_ENDPOINT_URL
              secretKey: AWS_ENDPOINT_URL
            - envVar: RADLOOM_GIT_USERNAME
              secretKey: GIT_USERNAME
            - envVar: RADLOOM_GIT_PASSWORD
              secretKey: GIT_PASSWORD
            optional: true
            secretName: radloom-cohort
            secretNameParameter:
              runtimeValue:
                constant: radloom-cohort
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
        exec-extract-cases:
          activeDeadlineSeconds: '86400'
          fieldPathAsEnv:
          - fieldPath: metadata.name
            name: RADLOOM_POD
          - fieldPath: metadata.namespace
            name: RADLOOM_POD_NAMESPACE
          podMetadata:
            labels:
              app.kubernetes.io/name: radloom-pipeline
          pvcMount:
          - constant: radloom-cohort
            mountPath: /cohort
            pvcNameParameter:
              runtimeValue:
                constant: radloom-cohort
          secretAsEnv:
          - keyToEnv:
            - envVar: RADLOOM_AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: RADLOOM_AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            - envVar: RADLOOM_AWS_ENDPOINT_URL
              secretKey: AWS_ENDPOINT_URL
            - envVar: RADLOOM_GIT_USERNAME
              secretKey: GIT_USERNAME
            - envVar: RADLOOM_GIT_PASSWORD
              secretKey: GIT_PASSWORD
            optional: true
            secretName: radloom-cohort
            secretNameParameter:
              runtimeValue:
                constant: radloom-cohort
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
        exec-plan:
          activeDeadlineSeconds: '86400'
          fieldPathAsEnv:
          - fieldPath: metadata.name
            name: RADLOOM_POD
          - fieldPath: metadata.namespace
            name: RADLOOM_POD_NAMESPACE
          podMetadata:
            labels:
              app.kubernetes.io/name: radloom-pipeline
          pvcMount:
          - constant: radloom-cohort
            mountPath: /cohort
            pvcNameParameter:
              runtimeValue:
                constant: radloom-cohort
          secretAsEnv:
          - keyToEnv:
            - envVar: RADLOOM_AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: RADLOOM_AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            - envVar: RADLOOM_AWS_ENDPOINT_URL
              secretKey: AWS_ENDPOINT_URL
            - envVar: RADLOOM_GIT_USERNAME
              secretKey: GIT_USERNAME
            - envVar: RADLOOM_GIT_PASSWORD
              secretKey: GIT_PASSWORD
            optional: true
            secretName: radloom-cohort
            secretNameParameter:
              runtimeValue:
                constant: radloom-cohort
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
        exec-plan-training:
          activeDeadlineSeconds: '86400'
          fieldPathAsEnv:
          - fieldPath: metadata.name
            name: RADLOOM_POD
          - fieldPath: metadata.namespace
            name: RADLOOM_POD_NAMESPACE
          podMetadata:
            labels:
              app.kubernetes.io/name: radloom-pipeline
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
        exec-preprocess:
          activeDeadlineSeconds: '86400'
          fieldPathAsEnv:
          - fieldPath: metadata.name
            name: RADLOOM_POD
          - fieldPath: metadata.namespace
            name: RADLOOM_POD_NAMESPACE
          podMetadata:
            labels:
              app.kubernetes.io/name: radloom-pipeline
          pvcMount:
          - constant: radloom-cohort
            mountPath: /cohort
            pvcNameParameter:
              runtimeValue:
                constant: radloom-cohort
          secretAsEnv:
          - keyToEnv:
            - envVar: RADLOOM_AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: RADLOOM_AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            - envVar: RADLOOM_AWS_ENDPOINT_URL
              secretKey: AWS_ENDPOINT_URL
            - envVar: RADLOOM_GIT_USERNAME
              secretKey: GIT_USERNAME
            - envVar: RADLOOM_GIT_PASSWORD
              secretKey: GIT_PASSWORD
            optional: true
            secretName: radloom-cohort
            secretNameParameter:
              runtimeValue:
                constant: radloom-cohort
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
        exec-register:
          activeDeadlineSeconds: '86400'
          fieldPathAsEnv:
          - fieldPath: metadata.name
            name: RADLOOM_POD
          - fieldPath: metadata.namespace
            name: RADLOOM_POD_NAMESPACE
          podMetadata:
            labels:
              app.kubernetes.io/name: radloom-pipeline
          secretAsEnv:
          - keyToEnv:
            - envVar: MLFLOW_TRACKING_URI
              secretKey: MLFLOW_TRACKING_URI
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            optional: false
            secretName: radloom-mlflow
            secretNameParameter:
              runtimeValue:
                constant: radloom-mlflow
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
        exec-search:
          activeDeadlineSeconds: '86400'
          fieldPathAsEnv:
          - fieldPath: metadata.name
            name: RADLOOM_POD
          - fieldPath: metadata.namespace
            name: RADLOOM_POD_NAMESPACE
          podMetadata:
            labels:
              app.kubernetes.io/name: radloom-pipeline
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
        exec-search-splits:
          activeDeadlineSeconds: '86400'
          fieldPathAsEnv:
          - fieldPath: metadata.name
            name: RADLOOM_POD
          - fieldPath: metadata.namespace
            name: RADLOOM_POD_NAMESPACE
          nodeSelector:
            labels:
              radloom/pool: gpu
          podMetadata:
            labels:
              app.kubernetes.io/name: radloom-pipeline
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
          tolerations:
          - effect: NoSchedule
            key: nvidia.com/gpu
            operator: Exists
        exec-stop-on-error:
          activeDeadlineSeconds: '86400'
          fieldPathAsEnv:
          - fieldPath: metadata.name
            name: RADLOOM_POD
          - fieldPath: metadata.namespace
            name: RADLOOM_POD_NAMESPACE
          podMetadata:
            labels:
              app.kubernetes.io/name: radloom-pipeline
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
        exec-stop-on-error-2:
          activeDeadlineSeconds: '86400'
          fieldPathAsEnv:
          - fieldPath: metadata.name
            name: RADLOOM_POD
          - fieldPath: metadata.namespace
            name: RADLOOM_POD_NAMESPACE
          podMetadata:
            labels:
              app.kubernetes.io/name: radloom-pipeline
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
        exec-stop-on-error-3:
          activeDeadlineSeconds: '86400'
          fieldPathAsEnv:
          - fieldPath: metadata.name
            name: RADLOOM_POD
          - fieldPath: metadata.namespace
            name: RADLOOM_POD_NAMESPACE
          podMetadata:
            labels:
              app.kubernetes.io/name: radloom-pipeline
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
        exec-stop-on-error-4:
          activeDeadlineSeconds: '86400'
          fieldPathAsEnv:
          - fieldPath: metadata.name
            name: RADLOOM_POD
          - fieldPath: metadata.namespace
            name: RADLOOM_POD_NAMESPACE
          podMetadata:
            labels:
              app.kubernetes.io/name: radloom-pipeline
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
        exec-stop-on-error-5:
          activeDeadlineSeconds: '86400'
          fieldPathAsEnv:
          - fieldPath: metadata.name
            name: RADLOOM_POD
          - fieldPath: metadata.namespace
            name: RADLOOM_POD_NAMESPACE
          podMetadata:
            labels:
              app.kubernetes.io/name: radloom-pipeline
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
        exec-train:
          activeDeadlineSeconds: '86400'
          fieldPathAsEnv:
          - fieldPath: metadata.name
            name: RADLOOM_POD
          - fieldPath: metadata.namespace
            name: RADLOOM_POD_NAMESPACE
          podMetadata:
            labels:
              app.kubernetes.io/name: radloom-pipeline
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
        exec-train-networks:
          activeDeadlineSeconds: '86400'
          fieldPathAsEnv:
          - fieldPath: metadata.name
            name: RADLOOM_POD
          - fieldPath: metadata.namespace
            name: RADLOOM_POD_NAMESPACE
          nodeSelector:
            labels:
              radloom/pool: gpu
          podMetadata:
            labels:
              app.kubernetes.io/name: radloom-pipeline
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
          tolerations:
          - effect: NoSchedule
            key: nvidia.com/gpu
            operator: Exists
        exec-train-others:
          activeDeadlineSeconds: '86400'
          fieldPathAsEnv:
          - fieldPath: metadata.name
            name: RADLOOM_POD
          - fieldPath: metadata.namespace
            name: RADLOOM_POD_NAMESPACE
          podMetadata:
            labels:
              app.kubernetes.io/name: radloom-pipeline
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
    pipelineConfig:
      activeDeadlineSeconds: 604800
