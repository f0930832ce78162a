engine_sources += files(
  'entrances.c',
  'host_socket.c',
  'splice.c',
  'tunnel.c',
)
