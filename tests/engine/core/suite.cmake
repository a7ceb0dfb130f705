rankcast_test(core
    SOURCES engine/core/assignment_test.cpp engine/core/hand_over_test.cpp engine/core/scheduler_test.cpp
            engine/core/sharing_test.cpp
    LIBRARIES rankcast_core)
