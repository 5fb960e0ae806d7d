# These go where Kubeflow starts its runs. An overlay names that namespace.
resources: [account.yaml, cohort.yaml, network.yaml]
