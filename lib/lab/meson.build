engine_sources += files(
  'lab.c',
  'member.c',
  'scratch.c',
  'topology.c',
)
