rankcast_library(rankcast_check WARM FOLDERS . deployments explorer logs programs readers traces
    PUBLIC rankcast_deployment PkgConfig::xxhash
    PRIVATE nlohmann_json::nlohmann_json simdjson::simdjson)
rankcast_embed_yaml(rankcast_check log_signature_files logs/signatures/*.yaml)
