rankcast_test(engine
    SOURCES engine/serve/checkpoint_test.cpp engine/serve/experts_test.cpp engine/serve/gpu_options_test.cpp
            engine/serve/pools_test.cpp engine/serve/prefix_caching_test.cpp engine/serve/run_test.cpp
            engine/serve/watchdog_test.cpp
    LIBRARIES rankcast_forward rankcast_sim)

add_test(NAME engine_across_two_hosts COMMAND ${CMAKE_CURRENT_LIST_DIR}/two_hosts.sh $<TARGET_FILE:rankcast>)
set_tests_properties(engine_across_two_hosts PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 120)

add_test(NAME kills_leave_nothing COMMAND python3 ${CMAKE_CURRENT_LIST_DIR}/kill_test.py $<TARGET_FILE:rankcast>)
set_tests_properties(kills_leave_nothing PROPERTIES TIMEOUT 300)
