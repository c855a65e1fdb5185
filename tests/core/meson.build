suite_sources = files()
