engine_sources += files(
  'frame.c',
  'socket.c',
)
