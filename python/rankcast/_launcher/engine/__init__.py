"""Runs the user's own vLLM for `check --run-engine`: its CUDA code paths, on the stand-ins that a script gets."""
