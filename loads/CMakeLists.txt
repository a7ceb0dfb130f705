rankcast_library(rankcast_loads
    SOURCES client.cpp histogram.cpp load.cpp metrics.cpp recorder.cpp trace.cpp trace_rows.cpp
    PUBLIC rankcast_core
    PRIVATE Boost::headers date::date nlohmann_json::nlohmann_json)
