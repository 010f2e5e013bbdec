"""Characters and colours that every screen needs. Without NumPy, which would delay the home screen."""

MARK, SPARKS = "◆", "▁▂▃▄▅▆▇█"

Colour = int | tuple[int, int, int]  # a number in the terminal's palette, or red, green and blue
TRUE_COLOUR = 2**24
