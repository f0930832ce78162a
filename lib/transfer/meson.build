engine_sources += files(
  'description.c',
  'disk_store.c',
  'pace_account.c',
  'pull_ask.c',
  'pull_serve.c',
  'report.c',
  'send.c',
  'sink.c',
  'tally.c',
  'transfers.c',
)
