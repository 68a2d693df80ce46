"""Values and exceptions, to and from the JSON text of the journal."""
