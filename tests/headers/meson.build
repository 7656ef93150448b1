headers_folder = declare_dependency(
  compile_args: '-DTEST_HEADERS_FOLDER="@0@"'.format(meson.current_source_dir()))
c_tests += {'headers': {
  'headers': {'devices': both + 'nvrtc', 'links': [penstock, headers_folder]},
}}
