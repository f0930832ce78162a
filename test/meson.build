if not get_option('tests')
  subdir_done()
endif

cmocka = dependency('cmocka', required: false, disabler: true)

sources = {}
foreach folder : ['support', 'unit', 'lab', 'bench']
  found = run_command('find', folder, '-name', '*.c', check: true)
  sources += {folder: found.stdout().split()}
endforeach

support = declare_dependency(
  link_with: static_library('support', sources['support'], dependencies: [engine, cmocka]),
  include_directories: include_directories('.'),
  dependencies: [engine, cmocka])

# Every test/unit/LAYER/NAME.c and test/lab/NAME.c is a cmocka program.
foreach suite : ['unit', 'lab']
  foreach path : sources[suite]
    name = path.substring(0, -2).underscorify()
    test(name, executable(name, path, dependencies: support), suite: suite, timeout: 300)
  endforeach
endforeach

foreach path : sources['bench']
  executable(path.substring(0, -2).underscorify(), path, dependencies: support)
endforeach

executable('replay_converse', 'replay/converse.c', dependencies: engine)

subdir('fuzz')

# These use libweft on real daemons, which the system tests and the benchmarks start.
executable('program_library', include_directories: '.', dependencies: [libweft, cmocka],
  sources: files('program/library/ends.c', 'program/library/groups.c', 'program/library/limits.c',
    'program/library/main.c', 'program/library/pair.c', 'program/library/streams.c'))
foreach name : ['speed', 'collective']
  executable('program_' + name, 'program' / name + '.c', include_directories: '.',
    dependencies: [libweft, cmocka])
endforeach

subdir('fabric')
