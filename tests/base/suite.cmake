rankcast_test(base SOURCES base/base_test.cpp)
