"""The two custom resources as models: the source of their CRDs."""
