engine_sources += files(
  'ethdev.c',
  'multicast.c',
  'setup.c',
)
