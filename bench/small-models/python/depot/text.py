"""Text."""


def shout(text: str) -> str:
    """Returns the text in capitals."""
    return text.upper()
