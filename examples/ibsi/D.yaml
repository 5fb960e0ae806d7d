# IBSI 1, configuration D: 3-D, with outliers removed.
# radloom extract --params examples/ibsi/D.yaml --set data.manifest=cases.csv --set data.id=case
extract:
  sets: [ibsi]
  preset: ct
  spacing: 2
  bin_count: 32
  ibsi:
    interpolation: linear
    outliers: 3
    aggregations: [3D_avg, 3D_comb]
