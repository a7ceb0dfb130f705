file(GLOB families CONFIGURE_DEPENDS families/*.cpp)
rankcast_library(rankcast_models
    SOURCES catalog.cpp config.cpp hub_cache.cpp load.cpp numerics.cpp quantization.cpp shard.cpp ${families}
    PUBLIC rankcast_base
    PRIVATE Boost::headers nlohmann_json::nlohmann_json)
rankcast_embed(rankcast_models model_catalog_files catalog/*.json)
