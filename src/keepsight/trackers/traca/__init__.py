"""TRACA: correlation filters on deep features compressed by an expert auto-encoder (Choi et al., 2018)."""
