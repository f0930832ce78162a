engine_sources += files(
  'lanes.c',
  'line.c',
  'outlet.c',
  'peers.c',
  'plan.c',
  'route.c',
  'routes.c',
)
