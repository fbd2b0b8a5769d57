"""The browser interface of `keepsight ui`: a thin layer over keyframe tracking and the exports."""
