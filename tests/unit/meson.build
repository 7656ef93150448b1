c_tests += {'unit': {
  'base': {'devices': ['cpu'], 'links': client_parts},
  'launch_clocks': {'devices': ['cpu'], 'links': client_parts},
}}
