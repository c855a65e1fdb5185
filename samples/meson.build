executable('fashion_mnist', 'fashion_mnist.cpp', dependencies: reel_dep)
