engine_sources += files(
  'link.c',
  'parcel.c',
  'wire.c',
)
