engine_sources += files(
  'flights.c',
  'link.c',
  'parcel.c',
  'wire.c',
)
