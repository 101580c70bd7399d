"""Documents and questions that several console tests use."""

from tests.support.api import create_base, upload_and_wait

LEAVE_POLICY = "Every employee receives twenty-five days of paid annual leave each year."
LEAVE_QUESTION = "How many days of annual leave does an employee receive?"
MARKUP = "<img src=x onerror=alert(1)><u>under"
MARKDOWN_REPLY = """## Leave

You have **twenty-five days** [1].

- Ask a week ahead
- Take 5~10 days, or 15~20

| Kind | Days |
|---|---|
| Annual | twenty-five |

```sh
echo [1]
```

![chart](/chart.png) [link](javascript:alert(1)) <img src=x onerror=alert(1)>
"""


def create_leave_base(owner, **settings):
    """Create a knowledge base with `HR/leave.txt`, and return its code and that file."""
    base_code = create_base(owner, **settings)
    return base_code, upload_and_wait(owner, base_code, "HR/leave.txt", LEAVE_POLICY)


async def assert_markdown_is_rendered(reply):
    """Check the rendering of `MARKDOWN_REPLY`."""
    for selector, expected_texts in {
        "h3": ["Leave"],
        "strong": ["twenty-five days"],
        "li": ["Ask a week ahead", "Take 5~10 days, or 15~20"],
        "td": ["Annual", "twenty-five"],
        "pre": ["echo [1]"],
        "button": ["1"],
        "a, img, del": [],
    }.items():
        actual_texts = await reply.locator(".markdown").locator(selector).all_text_contents()
        assert actual_texts == expected_texts, selector
