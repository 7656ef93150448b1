kernel_corpus = declare_dependency(
  compile_args: '-DTEST_KERNELS_FOLDER="@0@"'.format(meson.project_source_root() / 'tests/kernels'))
c_tests += {'compile': {
  'axes': {'devices': both + 'nvrtc'},
  'cache': {'devices': both + 'nvrtc'},
  'coalescing_compile': {
    'devices': both + 'nvrtc', 'links': [client_parts, worker_parts, kernel_corpus]},
  'guard_compile': {'devices': ['nvrtc'], 'links': [client_parts]},
  'host_code': {'devices': both + 'nvrtc'},
  'encoding': {'devices': both + 'nvrtc'},
  # These test the compiler's processes, so they run the real compiler and no wrapper script.
  'programs': {'devices': both + 'nvrtc', 'env': {'PENSTOCK_CXX': ''}},
  'source': {'devices': both + 'nvrtc'},
  'stack': {'devices': both + 'nvrtc'},
  'variables': {'devices': both + 'nvrtc', 'links': [client_parts, worker_parts]},
}}
