rankcast_test(server SOURCES server/answer_text_test.cpp LIBRARIES rankcast_openai)

add_test(NAME server_api COMMAND python3 -B ${CMAKE_CURRENT_LIST_DIR}/api_test.py $<TARGET_FILE:rankcast>)
add_test(NAME server_ending COMMAND python3 -B ${CMAKE_CURRENT_LIST_DIR}/ending_test.py $<TARGET_FILE:rankcast>)
add_test(NAME server_pools COMMAND python3 -B ${CMAKE_CURRENT_LIST_DIR}/pools_test.py $<TARGET_FILE:rankcast>)
add_test(NAME server_soak COMMAND python3 -B ${CMAKE_CURRENT_LIST_DIR}/soak.py $<TARGET_FILE:rankcast> 2000)
