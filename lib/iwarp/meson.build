engine_deps += dependency('libisal')
engine_sources += files(
  'ddp.c',
  'fault.c',
  'iwarp.c',
  'mpa.c',
  'mpa_frame.c',
  'mpa_startup.c',
  'rdmap.c',
  'rdmap_receive.c',
  'rdmap_send.c',
  'rping_client.c',
  'rping_server.c',
  'stag.c',
)
