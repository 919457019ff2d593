"""What the commands do: running notebooks, working copies, comparisons and the report."""
