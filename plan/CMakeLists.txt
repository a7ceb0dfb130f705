# validate/ and report/ add their sources to this, since the three use the same headers and templates.
rankcast_library(rankcast_commands COLD FOLDERS . PUBLIC rankcast_check rankcast_screen)
