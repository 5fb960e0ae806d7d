# IBSI 1, configuration A: 2-D, without interpolation.
# radloom extract --params examples/ibsi/A.yaml --set data.manifest=cases.csv --set data.id=case
extract:
  sets: [ibsi]
  preset: ct
  in_plane: true
  bin_width: 25
  ibsi:
    range: [-500, 400]
    aggregations: [2D_avg, 2D_comb, 2_5D_avg, 2_5D_comb]
