"""What several protocols share. `experiment` is the pattern, and each other module serves one family."""
