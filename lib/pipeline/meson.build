core_deps += dependency('inih')
core_sources += files(
  'file.c',
  'finish.c',
  'keys.c',
  'pipeline.c',
  'reference.c',
  'summary.c',
  'value.c',
)
