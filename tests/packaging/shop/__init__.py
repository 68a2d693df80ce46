"""The app that a newcomer writes. The tests copy it into a new project, and never import it here."""
