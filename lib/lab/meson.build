engine_sources += files(
  'cabling.c',
  'lab.c',
  'member.c',
  'scratch.c',
  'settle.c',
)
