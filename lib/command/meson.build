engine_sources += files(
  'engine.c',
  'lab.c',
  'lab_session.c',
)
