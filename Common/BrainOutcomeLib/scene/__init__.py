"""Nodes to files and back. Only MRML classes are used here, so all of it runs without the application."""
