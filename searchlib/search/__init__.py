"""One search, from phrasings to hits: the legs, ranking, fusion and the read-back.
May import `index`, `embeddings`, `store` and `text`. Start reading at `searcher`.
"""
