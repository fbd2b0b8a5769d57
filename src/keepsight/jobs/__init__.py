"""One description of a tracking job, run once or as a batch."""
