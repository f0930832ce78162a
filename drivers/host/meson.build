# What the drivers of Linux interfaces share.
engine_sources += files(
  'drops.c',
  'interface.c',
  'receiver.c',
  'sender.c',
)
