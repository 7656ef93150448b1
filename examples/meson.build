minimal_example = executable('minimal', 'minimal.c', dependencies: penstock)
loop_example = executable('service_loop', 'service_loop.c', dependencies: [penstock, libuv])

recovery_example = executable('recovery', 'recovery.c', dependencies: penstock)

command = executable('penstock',
  'cli/check.c',
  'cli/cli.c',
  'cli/command_line.c',
  'cli/info.c',
  'cli/input.c',
  'cli/main.c',
  'cli/output.c',
  'cli/run.c',
  'cli/source.c',
  'cli/stream.c',
  dependencies: penstock,
  install: true,
  install_rpath: '$ORIGIN' / relative_paths['library'])
