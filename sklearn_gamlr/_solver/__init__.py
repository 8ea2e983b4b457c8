"""The compiled path solver. It knows nothing of scikit-learn; doc/solver.md has the map."""
