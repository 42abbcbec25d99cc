"""What adapters, agents, models and tools promise each other."""
