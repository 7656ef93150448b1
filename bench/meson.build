# The baselines link the driver and NVRTC, so this takes a whole toolkit and not just its headers.
# The stub is named through -L, or meson would put its folder on the run-time path.
toolkit_links = ['-L' + cuda_root / 'lib64/stubs', '-lcuda', '-L' + cuda_root / 'lib64', '-lnvrtc']
if have_cuda and cc.links('int main(void) { return 0; }', args: toolkit_links, name: 'the benchmark')
  executable('measure',
    'by_hand.c', 'main.c', 'recovery.c', 'report.c', 'sample.c',
    'through_penstock.c', 'throughput.c', 'workload.c',
    c_args: '-O3',
    link_args: toolkit_links,
    build_rpath: cuda_root / 'lib64',
    dependencies: [penstock, libuv, threads, cuda_headers])
endif
