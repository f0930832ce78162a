project('weft', 'c',
  version: '0.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>= 0.61',
  default_options: ['c_std=c11', 'buildtype=debugoptimized', 'warning_level=2'])

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE', '-DWEFT_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat=2', '-Wundef', '-Wvla',
  '-Wwrite-strings', '-Wpointer-arith', '-Wimplicit-fallthrough',
  language: 'c')
# The last owner of an mbuf learns so by a relaxed load in DPDK's header, and the branch on it orders
# what follows. ThreadSanitizer knows no such ordering.
if get_option('b_sanitize') == 'thread'
  add_project_arguments('-D__atomic_load_n(at,order)=__atomic_load_n(at,__ATOMIC_ACQUIRE)',
    language: 'c')
endif
# Links a test program against DPDK's fifty libraries in a sixth of the time.
add_project_link_arguments(cc.get_supported_link_arguments('-fuse-ld=gold'), language: 'c')

# Each layer adds its files, and the libraries that they need, to one of two halves. The core has
# no DPDK, so that the `weft` command starts at once.
core_sources = []
core_deps = [dependency('threads'), cc.find_library('m')]
engine_sources = []
engine_deps = [dependency('libdpdk', version: '>= 22.11', include_type: 'system')]

subdir('lib')
subdir('drivers')

includes = include_directories('lib', '.')
core = declare_dependency(
  link_with: static_library('core', core_sources,
    include_directories: includes, dependencies: core_deps),
  include_directories: includes, dependencies: core_deps)
engine = declare_dependency(
  link_with: static_library('engine', engine_sources, dependencies: [core, engine_deps]),
  dependencies: [core, engine_deps])

# The linker takes from the core only what the library calls, and exports none of it.
libweft_shared = shared_library('weft', library_sources, version: '0.1.0', install: true,
  dependencies: core, link_args: '-Wl,--version-script=' + library_symbols,
  link_depends: library_symbols)
libweft = declare_dependency(link_with: libweft_shared,
  include_directories: [includes, include_directories('lib/library')])
import('pkgconfig').generate(name: 'weft', libraries: ['-L${libdir}', '-lweft'],
  description: 'Streams and collective operations through a weft node')

libfabric = dependency('libfabric', version: '>= 1.17', include_type: 'system', required: false,
  disabler: true)
provider = shared_library('weft-fi', fabric_sources, dependencies: [libweft, core, libfabric],
  gnu_symbol_visibility: 'hidden', link_args: '-Wl,--exclude-libs=ALL',
  install: true, install_dir: get_option('libdir') / 'libfabric', install_rpath: '$ORIGIN/..')

subdir('app')
subdir('examples')
subdir('share')
subdir('packaging')
subdir('test')
