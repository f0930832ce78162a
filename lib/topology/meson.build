core_sources += files(
  'compare.c',
  'dot.c',
  'generate.c',
  'import_infiniband.c',
  'import_segments.c',
  'json.c',
  'load.c',
  'svg.c',
  'topology.c',
)
