"""What operations and instructions mean, as terms that can be evaluated or given to a solver."""
