rankcast_library(rankcast_deployment
    SOURCES confidence.cpp deployment.cpp memory.cpp deployment_cost.cpp scheduler_defaults.cpp
    PUBLIC rankcast_cost rankcast_loads)
