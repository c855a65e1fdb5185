suite_sources = files('random_test.cpp')
