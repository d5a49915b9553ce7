"""Turns contracts into the files of a package, and puts them on disk."""
