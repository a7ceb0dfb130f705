add_test(NAME endpoint COMMAND python3 -B ${CMAKE_CURRENT_LIST_DIR}/endpoint_test.py $<TARGET_FILE:rankcast>)
