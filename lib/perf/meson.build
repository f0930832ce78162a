engine_sources += files(
  'histogram.c',
  'initiator.c',
  'responder.c',
)
