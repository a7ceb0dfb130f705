rankcast_test(models READS_SHARED_DATA SOURCES models/models_test.cpp LIBRARIES rankcast_core)
