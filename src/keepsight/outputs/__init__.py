"""What is made from a finished track: exports, data sets, videos, measurements and charts."""
