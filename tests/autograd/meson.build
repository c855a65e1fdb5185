suite_sources = files(
  'linearize_test.cpp',
  'recording_test.cpp',
  'rules_test.cpp',
  'sources_test.cpp',
  'tape_test.cpp',
)
