import pytest

from citewell_runtime.generation.language import detect_language


@pytest.mark.parametrize(
    ("question", "expected_language"),
    [
        ("How long is leave?", "en"),
        ("KX-1187 的价格是多少？", "zh"),
        ("這個怎麼用？", "zh-Hant"),
        ("What is the meaning of 年假?", "en"),
        ("休暇は何日ですか", "ja"),
        ("Wie viele Tage Urlaub gibt es?", "de"),
        ("Сколько дней отпуска?", "ru"),
        ("🙂", "en"),
    ],
)
def test_detect_language_uses_script_and_common_words(question, expected_language):
    assert detect_language(question) == expected_language
