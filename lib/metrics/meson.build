engine_sources += files(
  'metrics.c',
  'page.c',
)
engine_deps += dependency('libmicrohttpd')
