core_sources += files(
  'bytes.c',
  'counter.c',
  'error.c',
  'log.c',
  'mailbox.c',
  'memory.c',
  'random.c',
  'task.c',
  'time.c',
  'timer.c',
)
