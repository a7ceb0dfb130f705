rankcast_library(rankcast_cost
    SOURCES curves.cpp engine_profile.cpp kernel_cost.cpp traffic_cost.cpp
    PUBLIC rankcast_core)
rankcast_embed(rankcast_cost engine_profile_files engines/*.yaml)
rankcast_embed(rankcast_cost curve_files curves.yaml)
