fuzz_sources = files(run_command('find', 'harness', 'parts', 'targets.c', '-name', '*.c', check: true).stdout().split())
fuzz_libraries = []
if libfabric.found()
  fuzz_sources += files('provider/library.c', 'provider/records.c')
  fuzz_libraries += provider
endif

# The harness stands between the product and these; see DECLARE_WRAP.
fuzz_wraps = []
foreach function : [
  'aead_free', 'aead_new', 'aead_open', 'aead_salt', 'aead_seal', 'crc32_iscsi',
  'handshake_accept_too', 'handshake_export', 'handshake_free', 'handshake_new', 'handshake_step',
  'host_socket_connect', 'lab_settle', 'mpa_deframe', 'mpa_deframer_release', 'recvmmsg', 'recvmsg',
  'scratch_close', 'scratch_open', 'stream_send', 'tcp_write', 'text_file_read',
]
  fuzz_wraps += '-Wl,--wrap=' + function
endforeach

if get_option('libfuzzer')
  executable('fuzz_search', fuzz_sources, 'search.c', dependencies: support,
    link_with: fuzz_libraries, export_dynamic: true, link_args: [fuzz_wraps, '-fsanitize=fuzzer'])
else
  test('fuzz_replay',
    executable('fuzz_replay', fuzz_sources, 'replay.c', dependencies: support,
      link_with: fuzz_libraries, export_dynamic: true, link_args: fuzz_wraps),
    args: meson.current_source_dir() / 'regressions', suite: 'lab', timeout: 300)
endif
