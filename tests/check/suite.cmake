rankcast_test(check READS_SHARED_DATA
    SOURCES check/protocol_test.cpp check/readers_test.cpp check/rules_test.cpp check/shorthand.cpp
    LIBRARIES rankcast_check rankcast_traces)
