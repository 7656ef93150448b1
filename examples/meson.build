minimal_example = executable('minimal', 'minimal.c', dependencies: penstock)
