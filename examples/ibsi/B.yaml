# IBSI 1, configuration B: 2-D, with pixels of 2 mm.
# radloom extract --params examples/ibsi/B.yaml --set data.manifest=cases.csv --set data.id=case
extract:
  sets: [ibsi]
  preset: ct
  in_plane: true
  spacing: [2, 2, 0]
  bin_count: 32
  ibsi:
    interpolation: linear
    range: [-500, 400]
    aggregations: [2D_avg, 2D_comb, 2_5D_avg, 2_5D_comb]
