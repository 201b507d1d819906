"""Questions and summaries: the model, its tools and checked citations. No discord.py here."""
