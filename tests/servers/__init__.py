"""`make servers`: `backscroll ask` against real Ollama and llama.cpp, with a tiny model."""
