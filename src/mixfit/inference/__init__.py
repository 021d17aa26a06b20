"""What is built on fits."""
