"""How well a tree predicts, and how distinct and coherent its topics are."""
