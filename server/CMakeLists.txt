find_package(Threads REQUIRED)
# Boost.Asio and Boost.Beast take long to compile, so only this library includes them.
rankcast_library(rankcast_http WARM FOLDERS http PUBLIC rankcast_base PRIVATE Boost::headers Threads::Threads)
rankcast_library(rankcast_openai WARM FOLDERS openai
    PUBLIC rankcast_chat rankcast_forward
    PRIVATE nlohmann_json::nlohmann_json)
rankcast_library(rankcast_server WARM FOLDERS . PUBLIC rankcast_commands rankcast_openai PRIVATE rankcast_http)
