weftd = executable('weftd', 'arguments.c', 'main.c', 'serve.c', dependencies: engine, install: true)
