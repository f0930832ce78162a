engine_sources += files(
  'frame.c',
  'packet.c',
)
