# IBSI 1's digital phantom. Its values, 1 to 6, are the grey levels.
# radloom extract --params examples/ibsi/digital.yaml --set data.manifest=cases.csv --set data.id=case
extract:
  sets: [ibsi]
  preset: ct
  bin_width: 1
  ibsi:
    range: [1, 6]
    aggregations: [2D_avg, 2D_comb, 2_5D_avg, 2_5D_comb, 3D_avg, 3D_comb]
