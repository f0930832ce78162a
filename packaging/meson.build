paths = {'bindir': get_option('prefix') / get_option('bindir')}
configure_file(input: 'systemd/weft.service.in', output: 'weft.service', configuration: paths,
  install_dir: 'lib/systemd/system')
install_data('systemd/sysusers.conf', rename: 'weft.conf', install_dir: 'lib/sysusers.d')
install_data('systemd/sysctl.conf', rename: '30-weft.conf', install_dir: 'lib/sysctl.d')
install_data('systemd/packet.conf', 'systemd/vfio.conf',
  install_dir: get_option('datadir') / 'weft/systemd')
install_subdir('../config', install_dir: get_option('datadir') / 'weft')
