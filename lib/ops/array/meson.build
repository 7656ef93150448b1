operation_sources += files(
  'combination.c', 'filter.c', 'histogram.c', 'map.c', 'reduce.c', 'scan.c', 'source.c', 'tiling.c',
  'variables.c',
)
operation_kernels += {
  'ps_ops_combination': 'array/combination.cuh',
  'ps_ops_filter': 'array/filter.cuh',
  'ps_ops_histogram': 'array/histogram.cuh',
  'ps_ops_look_back': 'array/look_back.cuh',
  'ps_ops_map': 'array/map.cuh',
  'ps_ops_reduce': 'array/reduce.cuh',
  'ps_ops_scan': 'array/scan.cuh',
  'ps_ops_array_tile': 'array/tile.cuh',
}
