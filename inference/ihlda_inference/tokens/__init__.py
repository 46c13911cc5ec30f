"""The two token steps, each of which redraws every token's topic and seat."""
