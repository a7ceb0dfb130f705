rankcast_library(rankcast_hazards
    SOURCES hazards.cpp condition.cpp facts.cpp rule_files.cpp sites.cpp
    PUBLIC rankcast_deployment)
rankcast_embed(rankcast_hazards hazard_rule_files rules/*.yaml)
