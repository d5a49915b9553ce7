"""Example specs and overlays, with the shop server and the demo."""
