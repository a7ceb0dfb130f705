rankcast_library(rankcast_topologies
    SOURCES cluster.cpp device_names.cpp gpu_sheet.cpp load.cpp nvidia_smi.cpp nvidia_smi_matrix.cpp
            topology_yaml.cpp traffic.cpp usual_wiring.cpp
    PUBLIC rankcast_base
    PRIVATE Boost::headers)
rankcast_embed(rankcast_topologies gpu_catalog_files catalog/*.yaml)
