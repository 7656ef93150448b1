cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

failing_malloc = declare_dependency(
  sources: files('support/failing_malloc.c'),
  link_args: '-Wl,--wrap=malloc,--wrap=aligned_alloc,--wrap=calloc,--wrap=realloc,--wrap=strdup')

test_worker = executable('test-worker',
  'support/injection.c', 'support/lingering.c', 'support/prelaunches.c', 'support/reordering.c',
  'support/straggling.c', 'support/test_worker.c', 'support/withholding.c',
  dependencies: [worker_parts, failing_malloc], link_args: '-Wl,--wrap=send')

test_flags = [
  '-DTEST_WORKER_PATH="@0@"'.format(test_worker.full_path()),
  '-DTEST_FOLDER="@0@"'.format(meson.current_build_dir()),
  '-DTEST_HAVE_CUDA=@0@'.format(have_cuda.to_int()),
  '-DTEST_CUDA_STUB="@0@"'.format(have_cuda ? cuda_root / 'lib64/stubs/libcuda.so' : ''),
]
test_libraries = [cmocka, libuv, threads]
support = static_library('support',
  'support/answers.c', 'support/devices.c', 'support/harness.c', 'support/probes.c',
  'support/processes.c', 'support/rig.c', 'support/spinning.c', 'support/stream.c',
  c_args: test_flags,
  include_directories: public_include,
  dependencies: test_libraries)

# Tests that use the library's internals link its objects directly.
client_parts = declare_dependency(
  include_directories: lib_include,
  link_with: [static_library('client', objects: library.extract_all_objects(recursive: false)),
              common_library],
  dependencies: libdl)
pageable_jobs = declare_dependency(
  sources: files('support/copy_gate.c', 'support/pageable_jobs.c'),
  dependencies: client_parts,
  link_args: '-Wl,--wrap=ps_view_pack,--wrap=ps_view_unpack,--wrap=pthread_create')
runs = declare_dependency(sources: files('support/runs.c'), dependencies: client_parts)

python = find_program('python3')
# Debian's SciPy serves only Debian's Python, which need not be the first on the PATH.
scipy_python = python
if (run_command(python, '-c', 'import scipy', check: false).returncode() != 0
    and fs.is_file('/usr/bin/python3'))
  scipy_python = find_program('/usr/bin/python3')
endif
python_env = {'BUILD_FOLDER': meson.project_build_root(), 'PYTHONDONTWRITEBYTECODE': '1',
  'PENSTOCK_CACHE_DIR': meson.current_build_dir() / 'cache', 'TOOLKIT_FOLDER': cuda_root,
  'PYTHONPATH': meson.current_source_dir() / 'support'}
# The mocks are loaded into the command and its workers in place of the real libraries.
mocks = [shared_module('plain_disk', 'support/plain_disk.c')]
if have_cuda
  mocks += shared_module('mock_driver', 'support/mock_driver.c', dependencies: cuda_headers)
  mocks += shared_module('mock_nvrtc', 'support/mock_nvrtc.c')
  mocks += shared_module('mock_nvjitlink', 'support/mock_nvjitlink.c')
endif

# A test runs once for each of its devices. Without a GPU, its runs on cuda are reported as skipped.
both = ['cpu', 'cuda']

# Each directory adds its programs, as {directory: {name: settings}}, for directory/test_NAME.c.
# The settings are 'devices' (both), 'links' (the public library) and 'env' (nothing).
c_tests = {}
foreach directory : ['api', 'bench', 'cli', 'compile', 'docs', 'engine', 'examples', 'faults',
                     'fuzz', 'guard', 'headers', 'interop', 'jetstream', 'kernels', 'ops',
                     'packaging', 'ptx', 'service', 'telemetry', 'unit', 'unloading']
  subdir(directory)
endforeach

foreach directory, programs : c_tests
  foreach name, settings : programs
    program = executable('test_' + name, directory / 'test_' + name + '.c',
      c_args: test_flags,
      link_whole: support,
      dependencies: [test_libraries, settings.get('links', penstock)])
    foreach device : settings.get('devices', both)
      test(name, program, args: device, suite: device, env: settings.get('env', {}),
        depends: [worker, test_worker], timeout: 600)
    endforeach
  endforeach
endforeach
