weft = executable('weft', 'main.c', dependencies: core, install: true)
