"""The only code that builds or runs Brian2 objects."""
