"""One search, from phrasings to hits: the legs, ranking, fusion and the read-back."""
