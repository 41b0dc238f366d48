"""Models as the history keeps them, and the scores that they give."""
