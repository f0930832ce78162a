engine_sources += files(
  'attachment.c',
  'group.c',
  'listener.c',
  'program.c',
  'programs.c',
  'session.c',
  'session_receive.c',
  'session_send.c',
  'submission.c',
)
