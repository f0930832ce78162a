engine_sources += files(
  'headers.c',
  'recorder.c',
  'trial.c',
)
