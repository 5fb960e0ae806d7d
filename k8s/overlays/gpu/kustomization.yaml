# For a cluster whose GPU nodes have the label radloom/pool=gpu and the taint nvidia.com/gpu.
resources: [../../base, quota.yaml]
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
