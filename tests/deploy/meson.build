example_models = declare_dependency(
  link_with: static_library('models', 'models.cpp', kwargs: test_library),
)
suite_sources = files('hostile_test.cpp', 'saved_test.cpp', 'signature_test.cpp')
suite_sources += files('native/native_test.cpp', 'native/program.cpp')
suite_sources += files('onnx/models_test.cpp', 'onnx/runtime.cpp', 'onnx/table_test.cpp')
suite_dependencies += declare_dependency(link_with: [operation_table, random_programs])
suite_dependencies += example_models

configure_file(
  output: 'folders.h',
  configuration: {'REEL_DEPLOY_TESTS': '"@0@"'.format(meson.current_source_dir())},
)
