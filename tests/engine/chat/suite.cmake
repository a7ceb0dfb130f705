find_package(Threads REQUIRED)
rankcast_test(chat SOURCES engine/chat/chat_template_test.cpp LIBRARIES rankcast_chat Threads::Threads)

# tests/engine/reference/test_chat_templates.py compares this program's output with `transformers`.
add_executable(render_chats engine/chat/render_chats.cpp)
target_link_libraries(render_chats PRIVATE rankcast_chat nlohmann_json::nlohmann_json)
set_target_properties(render_chats PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
