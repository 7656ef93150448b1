# tests/fuzz/run builds the fuzzers. This target only checks their source for warnings and lint.
static_library('fuzz-targets',
  'cache.c', 'cubin.c', 'fuzz.c', 'npy.c', 'ptx.c', 'replies.c', 'requests.c', 'ring.c',
  'signatures.c', 'slab.c', 'source.c',
  include_directories: [lib_include, kernels_include])
