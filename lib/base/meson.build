base_sources = files(
  'abi.c',
  'bytes.c',
  'elf.c',
  'error.c',
  'hash.c',
  'id_table.c',
  'io.c',
  'memory_limit.c',
  'ranges.c',
  'spinlock.c',
  'status.c',
)
