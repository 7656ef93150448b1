operation_sources += files(
  'convolution.c',
  'gather.c',
  'product.c',
  'separation.c',
  'stencil.c',
  'tiling.c',
  'transpose.c',
)
operation_kernels += {
  'ps_ops_convolution': 'tiled/convolution.cuh',
  'ps_ops_gather': 'tiled/gather.cuh',
  'ps_ops_product': 'tiled/product.cuh',
  'ps_ops_stencil': 'tiled/stencil.cuh',
  'ps_ops_sums': 'tiled/sums.cuh',
  'ps_ops_transpose': 'tiled/transpose.cuh',
  'ps_ops_words': 'tiled/words.cuh',
}
