core_sources += files(
  'ceiling.c',
  'congestion.c',
  'dip.c',
  'estimate.c',
  'pacing.c',
  'range_set.c',
  'target.c',
  'two_way.c',
)
