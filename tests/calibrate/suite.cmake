rankcast_test(calibrate READS_SHARED_DATA
    SOURCES calibrate/files_test.cpp calibrate/validation_test.cpp
    LIBRARIES rankcast_validate)
