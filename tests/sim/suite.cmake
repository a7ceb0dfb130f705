rankcast_test(sim READS_SHARED_DATA
    SOURCES sim/checkpoints_test.cpp sim/cost_test.cpp sim/families_test.cpp sim/hangs_test.cpp sim/pools_test.cpp
            sim/load_balancing_test.cpp sim/moe_cost_test.cpp sim/serving_settings_test.cpp
    LIBRARIES rankcast_sim)
rankcast_test(screen SOURCES sim/screen_test.cpp LIBRARIES rankcast_screen)
