rankcast_library(rankcast_validate
    SOURCES table_validation.cpp trials.cpp validation.cpp
    PUBLIC rankcast_calibrate rankcast_check)
