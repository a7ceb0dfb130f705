rankcast_test(cli READS_SHARED_DATA
    SOURCES cli/advice_test.cpp cli/check_test.cpp cli/conversations_test.cpp cli/experts_test.cpp cli/features_test.cpp
            cli/input_test.cpp cli/kv_offload_test.cpp cli/manifest_test.cpp
            cli/plan_test.cpp cli/search_test.cpp cli/simulate_test.cpp cli/sweep_test.cpp)
