"""Every query of the engine, each a named function. Nothing here calls user code."""
