"""Real models on random shapes, after one warm-up that names none."""
