"""The run directory, and the link to the trainer that holds it."""
