"""Put a team's LLM agents on Telegram, Slack and GitHub."""
