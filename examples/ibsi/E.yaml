# IBSI 1, configuration E: 3-D, with a cubic spline and both kinds of re-segmentation.
# radloom extract --params examples/ibsi/E.yaml --set data.manifest=cases.csv --set data.id=case
extract:
  sets: [ibsi]
  preset: ct
  spacing: 2
  bin_count: 32
  ibsi:
    interpolation: cubic
    range: [-1000, 400]
    outliers: 3
    ivh_bin_count: 1000
    aggregations: [3D_avg, 3D_comb]
