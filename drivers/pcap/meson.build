engine_deps += dependency('libpcap', include_type: 'system')
engine_sources += files(
  'capture.c',
  'pcap.c',
)
