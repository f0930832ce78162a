weftd = executable('weftd', 'arguments.c', 'main.c', 'serve.c', dependencies: engine, build_by_default: false)
