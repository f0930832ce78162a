# The top meson.build links these with the core, from which they take their plumbing.
library_sources = files(
  'attach.c',
  'buffers.c',
  'group.c',
  'handle.c',
  'listener.c',
  'rings.c',
  'stream.c',
)
library_symbols = meson.current_source_dir() / 'libweft.map'
install_headers('weft.h')
