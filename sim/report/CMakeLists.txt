rankcast_library(rankcast_report
    SOURCES catalog_report.cpp check_report.cpp graphviz.cpp json.cpp json_report.cpp
            perfetto.cpp plan_text.cpp run_report.cpp simulation_text.cpp table.cpp text_parts.cpp
            validation_report.cpp
    PUBLIC rankcast_plan rankcast_validate
    PRIVATE nlohmann_json::nlohmann_json)
