# IBSI 1, configuration C: 3-D, with a fixed bin width.
# radloom extract --params examples/ibsi/C.yaml --set data.manifest=cases.csv --set data.id=case
extract:
  sets: [ibsi]
  preset: ct
  spacing: 2
  bin_width: 25
  ibsi:
    interpolation: linear
    range: [-1000, 400]
    ivh_bin_width: 2.5
    aggregations: [3D_avg, 3D_comb]
