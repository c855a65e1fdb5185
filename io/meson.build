sources += files('idx.cpp', 'input_file.cpp', 'load.cpp')
dependencies += dependency('zlib', include_type: 'system')
