rankcast_test(cpu SOURCES engine/cpu/kernels_test.cpp LIBRARIES rankcast_cpu)
