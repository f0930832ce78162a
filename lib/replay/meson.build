engine_sources += files(
  'conversation.c',
  'feed.c',
  'follow.c',
  'listing.c',
  'node.c',
  'packet.c',
  'waiting.c',
)
