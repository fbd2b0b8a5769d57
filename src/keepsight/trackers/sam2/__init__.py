"""SAM 2.1 (Ravi et al., 2024) as a tracker, through the model in Hugging Face's `transformers`."""
