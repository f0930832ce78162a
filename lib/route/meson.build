engine_sources += files(
  'lanes.c',
  'line.c',
  'outlet.c',
  'peers.c',
  'route.c',
  'routes.c',
  'seating.c',
)
