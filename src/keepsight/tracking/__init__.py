"""Running trackers over a video: several targets, both directions, keyframes, smoothing and batches."""
