# `weft` links only key_file.c from here, so the linker leaves these libraries out of it.
core_sources += files(
  'aead.c',
  'gcm_openssl.c',
  'handshake.c',
  'key_file.c',
  'openssl_random.c',
  'replay.c',
  'secret.c',
)
core_deps += dependency('openssl', version: '>= 3.0')

if host_machine.cpu_family() == 'x86_64'
  core_sources += files('gcm_ipsec_mb.c')
  core_deps += cc.find_library('IPSec_MB', has_headers: 'intel-ipsec-mb.h')
endif
