"""amkernel.view(). The server has the page, and opens the browser: a kernel's children end with it, or are confined."""

from __future__ import annotations

from amkernel._core import channel, notices


def view(open_browser: object) -> str:
    answer = channel.request("view", open=bool(open_browser))[0]
    if answer.get("failure"):
        notices.add(
            f"No browser was opened ({answer['failure']}). Give the user the URL; it works on this computer only."
        )
    return str(answer["url"])
