# The provider, through libfabric's own interface, on two real daemons on loopback.
conformance = executable('fabric_conformance',
  files('connections.c', 'failures.c', 'limits.c', 'main.c', 'messages.c', 'nodes.c', 'offers.c',
    'rma.c', 'side.c', 'waits.c'),
  include_directories: '..', dependencies: [core, cmocka, libfabric, libweft])
test('fabric_conformance', conformance, args: meson.project_build_root(), depends: provider,
  suite: ['lab', 'daemons'], timeout: 300)

open_mpi = dependency('ompi-c', include_type: 'system', required: false, disabler: true)
foreach name : ['mpi_order', 'mpi_program']
  executable(name, name + '.c', dependencies: open_mpi)
endforeach
