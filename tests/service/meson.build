foreach device : both
  foreach name : ['benchmark', 'crowd', 'frames', 'lifecycle', 'pressure', 'reload', 'threads']
    test('service_' + name, python, args: [files('test_' + name + '.py'), device], suite: device,
      env: python_env, depends: [worker, test_worker, command, tcp_service, network_load],
      timeout: 600)
  endforeach
endforeach
