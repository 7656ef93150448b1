foreach name : ['command_help', 'command_terminal']
  test(name, python, args: [files('test_' + name + '.py'), 'cpu'], suite: 'cpu',
    env: python_env, depends: [worker, command, mocks], timeout: 600)
endforeach
foreach device : both
  foreach name : ['command', 'command_info', 'command_insight', 'command_map', 'command_overlap',
                  'command_sizes']
    test(name, python, args: [files('test_' + name + '.py'), device], suite: device,
      env: python_env, depends: [worker, command, mocks], timeout: 600)
  endforeach
  foreach name : ['command_npy', 'command_text', 'command_variables']
    test(name, scipy_python, args: [files('test_' + name + '.py'), device], suite: device,
      env: python_env, depends: [worker, command], timeout: 600)
  endforeach
endforeach
foreach device : ['nvrtc', 'cuda']
  test('check', python, args: [files('test_check.py'), device], suite: device,
    env: python_env, depends: [worker, command, mocks], timeout: 600)
endforeach
