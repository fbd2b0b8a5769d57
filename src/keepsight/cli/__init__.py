"""The `keepsight` command: one thin module for each subcommand."""
