c_tests += {'engine': {
  'cpu_device': {'devices': ['cpu']},
  'cpu_guard': {'devices': ['cpu'],
                'links': [penstock, declare_dependency(include_directories: kernels_include)]},
  'engine': {},
  'groups': {},
  'prelaunch': {},
  'side_by_side': {},
  'single_batches': {},
  'timing': {'devices': ['cpu'], 'links': [penstock, worker_parts]},
  'worker_scheduler': {'devices': ['cpu'], 'links': [penstock, worker_parts]},
}}
