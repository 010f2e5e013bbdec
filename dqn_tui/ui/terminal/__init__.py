"""What talks to the terminal itself, and so all that touches the private parts of Textual."""
