core_sources += files(
  'flow.c',
  'grove.c',
  'grow.c',
  'join.c',
  'links.c',
  'mesh.c',
  'pack.c',
  'paths.c',
  'shortest.c',
  'tree.c',
)
