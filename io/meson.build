sources += files('dlpack.cpp', 'idx.cpp', 'input_file.cpp', 'load.cpp', 'matrix_elements.cpp')
cpp.has_header('dlpack/dlpack.h', required: true)
dependencies += dependency('zlib', include_type: 'system')
