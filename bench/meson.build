# lib_include is only for the header-only base/json.h and base/processor.h. All else comes from the
# public headers.
bench_harness = declare_dependency(
  sources: files('harness/child.c', 'harness/failure.c', 'harness/figures.c', 'harness/isolation.c',
    'harness/latencies.c', 'harness/parallel.c', 'harness/report.c', 'harness/sample.c',
    'harness/suite.c', 'harness/tuning.c', 'suites/common/workload.c'),
  include_directories: [include_directories('.'), lib_include],
  dependencies: [penstock, libuv, threads, cc.find_library('m', required: false)])

bench_options = files('options.c')
bench_sources = bench_options + files('main.c', 'suites/cache/cache.c',
  'suites/cpu/cpu_device.c', 'suites/cpu/swapcontext.c', 'suites/common/runtime.c',
  'suites/guard/first_compile.c', 'suites/guard/guard.c', 'suites/guard/jobs.c',
  'suites/guard/kernel_times.c', 'suites/guard/stopping.c', 'suites/guard/streams.c',
  'suites/telemetry/bottlenecks.c', 'suites/telemetry/job.c', 'suites/telemetry/statistics.c',
  'suites/telemetry/timelines.c')
foreach subject : ['guard', 'telemetry']
  bench_sources += custom_target(
    input: 'suites' / subject / 'kernels.cu', output: subject + '_kernels.c',
    command: [embed, subject + '_kernels', '@INPUT@'], capture: true)
endforeach
bench_flags = ['-O3', '-DBENCH_HAS_NVRTC=@0@'.format(have_cuda.to_int())]
measure_without_gpu = executable('measure-without-gpu', bench_sources,
  c_args: [bench_flags, '-DBENCH_ON_GPU=0'],
  dependencies: bench_harness)

# The baselines link the driver and NVRTC, so they need a whole toolkit and not just its headers.
# The driver's stub is found through -L, or Meson would put its directory on the run-time path.
toolkit_links = ['-L' + cuda_root / 'lib64/stubs', '-lcuda', '-L' + cuda_root / 'lib64', '-lnvrtc']
if have_cuda and cc.links('int main(void) { return 0; }', args: toolkit_links, name: 'the benchmark')
  bench_kernels = []
  foreach name, source : {'chain_kernels': 'suites/chain/kernels.cu',
                          'operation_kernels': 'suites/operations/kernels.cu',
                          'block_sum_source': 'suites/service/block_sum.cu',
                          'shapes_source': 'suites/service/shapes.cu',
                          'map_table_source': 'suites/service/map_table.cu'}
    bench_kernels += custom_target(
      input: source, output: name + '.c', command: [embed, name, '@INPUT@'], capture: true)
  endforeach
  gpu_sources = []
  foreach subject, names : {
    'chain': ['chain', 'concurrent', 'variants'],
    'common': ['baselines', 'driver'],
    'operations': ['arrays', 'fixture', 'operations', 'references', 'tiled'],
    'recovery': ['recovery'],
    'service': ['driver_fixture', 'feed', 'fixture', 'hand_coalesced', 'hand_written', 'idle',
                'kernels', 'latency', 'messages', 'neighbour', 'pageable', 'payload', 'peers',
                'priority', 'queue_load', 'region', 'round_trips', 'run_data', 'scaling', 'service',
                'shapes', 'size_table', 'sizes', 'submit_load', 'team', 'threads', 'usage'],
    'throughput': ['hand_written', 'through_penstock', 'throughput'],
  }
    foreach name : names
      gpu_sources += files('suites' / subject / name + '.c')
    endforeach
  endforeach
  executable('measure', bench_sources, gpu_sources, bench_kernels,
    fs.copyfile('suites/service/peers.py'),
    c_args: [bench_flags, '-DBENCH_ON_GPU=1'],
    link_args: toolkit_links,
    build_rpath: cuda_root / 'lib64',
    dependencies: [bench_harness, libdl, cuda_headers])

  # Only bench/run builds this target, which is slow to compile and specific to the installed GPU.
  peer_compiler = find_program(cuda_root / 'bin/nvcc', required: false)
  if peer_compiler.found() and fs.is_file(cuda_root / 'include/cublas_v2.h')
    custom_target('peers',
      input: 'suites/operations/peers.cu',
      output: 'peers.so',
      depend_files: 'suites/operations/peers.h',
      command: [peer_compiler, '-O3', '-std=c++17', '-arch=native', '-shared', '-Xcompiler=-fPIC',
                '@INPUT@', '-o', '@OUTPUT@', '-lcublas', '-Xlinker=-rpath=' + cuda_root / 'lib64'],
      build_by_default: false)
  endif
endif

subdir('broker')
subdir('network')
