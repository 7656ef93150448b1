cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

test_worker = executable('test-worker', 'support/reordering.c', 'support/test_worker.c',
  dependencies: worker_parts)

test_flags = [
  '-DTEST_WORKER_PATH="@0@"'.format(test_worker.full_path()),
  '-DTEST_FOLDER="@0@"'.format(meson.current_build_dir()),
  '-DTEST_HAVE_CUDA=@0@'.format(have_cuda.to_int()),
  '-DTEST_CUDA_STUB="@0@"'.format(have_cuda ? cuda_root / 'lib64/stubs/libcuda.so' : ''),
]
test_libraries = [penstock, cmocka, libuv, threads]
support = static_library('support', 'support/harness.c', 'support/processes.c', 'support/rig.c',
  c_args: test_flags,
  dependencies: test_libraries)

# Each program runs once for each of these. Without a GPU, its runs on cuda are reported as skipped.
both = ['cpu', 'cuda']
devices_of = {
  'arguments': both,
  'batches': both,
  'callbacks': both,
  'engine': both,
  'faults': both,
  'guest': both,
  'open': both,
  'parts': ['cpu'],
  'pool': both,
  'programs': both + 'nvrtc',
}
foreach name, devices : devices_of
  internals = name != 'parts' ? [] : declare_dependency(
    include_directories: lib_include,
    sources: files('../lib/client/link.c', '../lib/client/shared_memory.c'),
    link_with: common_library)
  program = executable('test_' + name, 'test_' + name + '.c',
    c_args: test_flags,
    link_whole: support,
    dependencies: [test_libraries, internals])
  foreach device : devices
    test(name, program, args: device, suite: device, depends: [worker, test_worker], timeout: 600)
  endforeach
endforeach

python = find_program('python3')
python_env = {'BUILD_FOLDER': meson.project_build_root(), 'PYTHONDONTWRITEBYTECODE': '1'}
foreach device : both
  test('command', python, args: [files('test_command.py'), device], suite: device,
    env: python_env, depends: [worker, command, minimal_example, loop_example], timeout: 600)
endforeach
test('build', python, args: files('test_build.py'), suite: 'build',
  env: python_env, depends: library, timeout: 600)
