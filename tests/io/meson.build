suite_sources = files('dlpack_test.cpp', 'eigen_test.cpp', 'idx_test.cpp')
suite_dependencies += [eigen, dependency('zlib', include_type: 'system')]
