"""A reply's Markdown as blocks that know no platform. Each adapter writes them in its dialect."""
