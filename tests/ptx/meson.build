dump_ptx = executable('dump-ptx', 'dump_ptx.c', dependencies: worker_parts)

# These run the guard's PTX on an interpreter, and check it statically. They need NVRTC but no GPU.
foreach name : ['checker', 'hand_written', 'interpreter', 'library', 'optimise', 'random',
                'results', 'stopping', 'unwritten', 'violations']
  test('ptx_' + name, python, args: [files('test_' + name + '.py'), 'nvrtc'], suite: 'nvrtc',
    env: python_env, depends: dump_ptx, timeout: 600)
endforeach
foreach arch : ['75', '90', '120']
  test('ptx_corpus_' + arch, python, args: [files('test_corpus.py'), arch], suite: 'nvrtc',
    env: python_env, depends: dump_ptx, timeout: 600)
endforeach
