core_sources += files(
  'ceiling.c',
  'congestion.c',
  'dip.c',
  'range_set.c',
)
