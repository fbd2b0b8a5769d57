"""What is made from a finished track: exports, data sets, overlays and charts."""
