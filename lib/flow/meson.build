core_sources += files(
  'ceiling.c',
  'congestion.c',
  'range_set.c',
)
