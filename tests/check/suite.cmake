rankcast_test(check READS_SHARED_DATA
    SOURCES check/engine_logs_test.cpp check/log_signatures_test.cpp check/log_writing.cpp check/nccl_logs_test.cpp
            check/pools_test.cpp check/protocol_test.cpp check/readers_test.cpp check/rules_test.cpp
            check/shorthand.cpp check/threads_test.cpp check/watchdog_logs_test.cpp
    LIBRARIES rankcast_check)
