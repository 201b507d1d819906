"""Loading DiscordChatExporter's JSON files into the store."""
