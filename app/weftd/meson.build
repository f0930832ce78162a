weftd = executable('weftd', 'arguments.c', 'console.c', 'main.c', 'serve.c', dependencies: engine, install: true)
