kernels_include = include_directories('.')

embed = find_program('embed')
preludes = {
  'ps_host_prelude': files('cpu/entry.h', 'cpu/prelude.cuh', 'cpu/vectors.cuh', 'cpu/math.cuh',
    'cpu/bits.cuh', 'cpu/threads.cuh', 'cpu/atomics.cuh', 'cpu/warp.cuh', 'cpu/block.cuh',
    'signature.cuh', 'cpu/as_nvrtc.cuh'),
  'ps_host_rare_intrinsics': files('cpu/rare_intrinsics.cuh'),
  'ps_host_fp16': files('cpu/toolkit/float16_format.cuh', 'cpu/toolkit/fp16.cuh',
    'cpu/toolkit/float16.cuh'),
  'ps_host_bf16': files('cpu/toolkit/bf16.cuh', 'cpu/toolkit/float16.cuh'),
  'ps_host_cu_complex': files('cpu/toolkit/cu_complex.cuh'),
  'ps_host_cooperative_groups': files('cpu/toolkit/cooperative_groups.cuh'),
  'ps_host_group_collectives': files('cpu/toolkit/group_collectives.cuh'),
  'ps_host_math_constants': files('cpu/toolkit/math_constants.cuh'),
  'ps_library_c': files('library/sorting.cuh', 'library/c_library.cuh'),
  'ps_library_algorithms': files('library/sorting.cuh', 'library/algorithms.cuh'),
  'ps_library_complex': files('library/complex.cuh'),
  'ps_library_host_types': files('library/host_types.cuh'),
  'ps_library_thrust': files('library/thrust.cuh'),
  'ps_nvrtc_prelude': files('gpu/standard.cuh', 'gpu/constants.cuh', 'signature.cuh'),
  'ps_nvrtc_gather_scatter': files('group.h', 'gpu/gather_scatter.cuh'),
  'ps_nvrtc_constants': files('gpu/constants.cuh'),
  'ps_nvrtc_std_names': files('gpu/std_names.cuh'),
  'ps_nvrtc_std_algorithms': files('gpu/std_algorithms.cuh'),
  'ps_nvrtc_std_numeric': files('gpu/std_numeric.cuh'),
  'ps_nvrtc_inttypes': files('gpu/inttypes.cuh'),
  'ps_nvrtc_cub': files('gpu/cub.cuh'),
}
embedded_preludes = []
foreach name, parts : preludes
  embedded_preludes += custom_target(
    input: parts, output: name + '.c', command: [embed, name, '@INPUT@'], capture: true)
endforeach

operation_kernel_folder = meson.current_source_dir() / 'ops'
