foreach name : ['convolution', 'gather', 'product', 'stencil', 'tiled_targets', 'transpose']
  operation_tests += {name: files('test_' + name + '.c')}
endforeach
