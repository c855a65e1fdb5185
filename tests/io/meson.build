suite_sources = files('idx_test.cpp')
suite_dependencies += dependency('zlib', include_type: 'system')
