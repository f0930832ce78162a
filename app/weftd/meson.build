weftd = executable('weftd', 'arguments.c', 'console.c', 'load.c', 'main.c', 'serve.c', 'supervisor.c',
  dependencies: [engine, dependency('libsystemd')], install: true)
