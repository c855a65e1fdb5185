suite_sources = files(
  'batching_test.cpp',
  'command_test.cpp',
  'protocol_test.cpp',
  'remote_test.cpp',
  'server_test.cpp',
  'serving.cpp',
)
suite_dependencies += [server_dep, example_models, dependency('zlib', include_type: 'system')]
suite_programs += reel_command
