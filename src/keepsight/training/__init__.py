"""Everything that makes a model folder. Tracking never imports it."""
