# For a cluster without GPUs. Submit with kubeflow.gpu: false.
resources: [../../base]
components: [] # any of ../../options/private-registry, storage-classes and read-only-share, in this order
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
