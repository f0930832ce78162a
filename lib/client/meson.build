core_sources += files(
  'checkup.c',
  'checkup_firewall.c',
  'checkup_host.c',
  'client.c',
  'cluster.c',
  'doctor.c',
  'help.c',
  'job.c',
  'order.c',
  'perf.c',
  'progress.c',
  'shell.c',
  'show.c',
  'table.c',
  'transfer.c',
  'transfer_print.c',
)
core_deps += dependency('libedit')
