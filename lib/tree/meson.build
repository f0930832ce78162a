core_sources += files(
  'flow.c',
  'grove.c',
  'grow.c',
  'join.c',
  'link_set.c',
  'mesh.c',
  'pack.c',
  'paths.c',
  'rivals.c',
  'shortest.c',
  'tree.c',
)
