"""Files: patterns, settings and result folders."""
