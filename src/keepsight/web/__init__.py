"""The page behind `keepsight ui`: a thin layer over keyframe tracking and the exports."""
