subdir('weft')
subdir('weftd')
