"""One module for each group of commands: options and help texts, and no science."""
