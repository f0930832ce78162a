core_deps += dependency('inih')
core_sources += files(
  'compare.c',
  'file.c',
  'finish.c',
  'keys.c',
  'lcores.c',
  'pipeline.c',
  'reference.c',
  'stages.c',
  'summary.c',
  'trees.c',
  'value.c',
  'value_address.c',
  'word_list.c',
)
