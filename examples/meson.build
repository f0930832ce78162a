foreach name : ['echo', 'hello', 'sum']
  executable(name, name + '.c', dependencies: libweft, build_by_default: get_option('tests'))
  install_data(name + '.c', install_dir: get_option('datadir') / 'weft/examples')
endforeach
