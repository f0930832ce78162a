core_sources += files(
  'client.c',
  'cluster.c',
  'help.c',
  'job.c',
  'order.c',
  'progress.c',
  'shell.c',
  'show.c',
  'table.c',
  'transfer.c',
  'transfer_print.c',
)
core_deps += dependency('libedit')
