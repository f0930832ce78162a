core_sources += files(
  'range_set.c',
)
