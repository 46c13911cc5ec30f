"""What is read off a state: the trace's variables, estimates, and copies in other forms."""
