rankcast_library(rankcast_sim HOT FOLDERS cost simgrid PUBLIC rankcast_deployment PRIVATE PkgConfig::simgrid)
rankcast_library(rankcast_screen HOT FOLDERS screen PUBLIC rankcast_sim)
