"""TRACA's pre-training: Sec. 3.1 and 3.2 of the paper."""
