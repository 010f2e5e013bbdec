"""A trained agent: loading, importing, evaluating, playing, recording and mapping it."""
