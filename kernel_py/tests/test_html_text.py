"""Any HTML at all has a bounded readable text."""

import os
import random
import time
import unittest

import driver  # noqa: F401 (it puts amkernel on the path)

from amkernel._show.html_text import readable

PIECES = (
    *(
        b"<",
        b">",
        b"</",
        b"<!",
        b"<![",
        b"]]>",
        b"<!--",
        b"-->",
        b"<?",
        b"&",
        b"&#x110000;",
        b"&#" + b"9" * 5000,
        b"'",
        b"=",
    ),
    *(
        b"<td>",
        b"</tr>",
        b"<pre>",
        b"</pre>",
        b"<li>",
        b"<script>",
        b"</script>",
        b"<img alt>",
        b"word",
        b" ",
        b"\xff\0",
    ),
)


class Readable(unittest.TestCase):
    def test_fuzz(self):
        chance, end = random.Random(1), time.monotonic() + float(os.environ.get("TEST_FUZZ_SECONDS", 0))
        rounds = 0
        while rounds < 500 or time.monotonic() < end:
            html = b"".join(chance.choices(PIECES, k=chance.randrange(30)))
            text = readable(b"<p>first</p>" + html)
            self.assertTrue(text.startswith("first") and len(text) < 4100, html)
            rounds += 1
