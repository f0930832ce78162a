engine_sources += files(
  'branch.c',
  'channel.c',
  'credit.c',
  'forwarder.c',
  'reference.c',
  'static_tree.c',
)
