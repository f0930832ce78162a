datadir = get_option('datadir')
install_data('weft.lua', install_dir: datadir / 'weft')
foreach program : ['weft', 'weftd']
  install_data('completion.bash', rename: program, install_dir: datadir / 'bash-completion/completions')
endforeach

fill_manual = executable('fill-manual', 'man/fill.c', dependencies: core)
foreach page : ['weft.1', 'weft.ini.5', 'weftd.8']
  custom_target(page, input: 'man' / page + '.in', output: page,
    command: fill_manual, feed: true, capture: true,
    install: true, install_dir: get_option('mandir') / 'man' + page.split('.')[-1])
endforeach
install_man('man/libweft.3')
