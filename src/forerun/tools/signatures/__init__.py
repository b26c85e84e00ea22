"""A tool's parameters, from Python annotations or a JSON schema, and the validation of its arguments."""
