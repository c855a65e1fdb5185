suite_sources = files(
  'corners_test.cpp',
  'distributions_test.cpp',
  'eager_test.cpp',
  'errors_test.cpp',
  'gradient_test.cpp',
  'numbers_test.cpp',
  'random_test.cpp',
  'reference_test.cpp',
  'selection_test.cpp',
  'singular_test.cpp',
  'traced_test.cpp',
  'transforms_test.cpp',
  'table/cases.cpp',
  'table/creation.cpp',
  'table/elementary.cpp',
  'table/elementwise.cpp',
  'table/indexing.cpp',
  'table/matmul.cpp',
  'table/reductions.cpp',
  'table/repetition.cpp',
  'table/scans.cpp',
  'table/shapes.cpp',
  'table/values.cpp',
)

configure_file(
  output: 'reference_path.h',
  configuration: {
    'REEL_REFERENCE_PATH': '"@0@"'.format(meson.current_source_dir() / 'reference' / 'values.txt'),
  },
)
