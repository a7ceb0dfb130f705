rankcast_test(cpu
    SOURCES engine/cpu/attention_test.cpp engine/cpu/kernels_test.cpp engine/cpu/rig.cpp
    LIBRARIES rankcast_cpu rankcast_highway)
