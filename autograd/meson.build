sources += files('backward.cpp', 'gradient_tape.cpp', 'tape.cpp')
