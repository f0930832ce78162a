engine_sources += files(
  'host_socket.c',
  'splice.c',
  'tunnel.c',
)
