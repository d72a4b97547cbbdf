import unittest

from depot import text


class TextTest(unittest.TestCase):
    def test_shout(self) -> None:
        self.assertEqual(text.shout("box"), "BOX")
