# For a cluster without GPUs. Submit with kubeflow.gpu: false.
resources: [../../base]
images:
  - {name: radloom, newName: radloom, newTag: cpu} # as you pushed it
transformers:
  - |
    apiVersion: builtin
    kind: NamespaceTransformer
    metadata:
      name: runs
      namespace: kubeflow # where runs start: with several users, your profile
    unsetOnly: true
