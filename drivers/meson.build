engine_sources += files('open.c', 'segment_size.c')

subdir('host')
subdir('wire')
subdir('socket')
subdir('ethdev')
subdir('packet')
subdir('pcap')
