"""What is simulated: cells, rules and circuits. Descriptions only, with no simulator state."""
