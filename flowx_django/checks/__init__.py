"""System checks. Importing this package registers them."""
