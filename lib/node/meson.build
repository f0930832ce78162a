engine_sources += files(
  'daemon.c',
  'disk_threads.c',
  'folders.c',
  'link_events.c',
  'node.c',
  'poller.c',
  'roster.c',
  'roster_file.c',
  'simulated.c',
  'visit.c',
)
