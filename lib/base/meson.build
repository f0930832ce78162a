core_sources += files(
  'bytes.c',
  'counter.c',
  'error.c',
  'log.c',
  'mailbox.c',
  'memory.c',
  'random.c',
  'task.c',
  'text.c',
  'time.c',
  'timer.c',
  'units.c',
)
