engine_sources += files(
  'checksum.c',
  'eal.c',
  'pool.c',
  'pool_quota.c',
  'pool_stack.c',
  'train.c',
)
