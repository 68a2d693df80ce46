"""One module a subcommand, named as it is typed, each with a `Command` that extends `Subcommand`."""
