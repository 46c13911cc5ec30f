"""Where a chain starts, which decides no property of the posterior."""
