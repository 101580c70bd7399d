"""Detects the language of a question, to select the standard texts of an answer."""

import re

_NO_EVIDENCE_REPLIES = {
    "en": "No passage clearly answers this question.",
    "zh": "没有找到能明确回答这个问题的段落。",
    "zh-Hant": "沒有找到能明確回答這個問題的段落。",
    "ja": "この質問に明確に答える箇所は見つかりませんでした。",
    "ko": "이 질문에 명확히 답하는 구절이 없습니다.",
    "ru": "Ни один фрагмент не даёт ясного ответа на этот вопрос.",
    "ar": "لا توجد فقرة تجيب بوضوح عن هذا السؤال.",
    "hi": "कोई भी अंश इस प्रश्न का स्पष्ट उत्तर नहीं देता।",
    "th": "ไม่มีข้อความใดที่ตอบคำถามนี้ได้อย่างชัดเจน",
    "de": "Keine Textstelle beantwortet diese Frage eindeutig.",
    "fr": "Aucun passage ne répond clairement à cette question.",
    "es": "Ningún pasaje responde claramente a esta pregunta.",
    "pt": "Nenhum trecho responde claramente a esta pergunta.",
    "it": "Nessun passaggio risponde chiaramente a questa domanda.",
}
# Tested in order. Kana precedes Han, because Japanese text contains both.
_SCRIPT_PATTERNS = {
    "ja": "[\u3041-\u30fa]",
    "ko": "[\uac00-\ud7a3]",
    "zh": "[\u3400-\u9fff]",
    "ru": "[\u0400-\u04ff]+",
    "ar": "[\u0620-\u064a]+",
    "hi": "[\u0900-\u097f]+",
    "th": "[\u0e01-\u0e5b]",
}
_TRADITIONAL_CHINESE_PATTERN = re.compile("[麼嗎這個們說請問為幾裡時會誰與對於後來國學東電開關]")
_COMMON_WORDS = {
    "en": "the what how is are who when where why which of do does can many a in to i",
    "de": "der die das ist sind wie was wer wann wo warum welche viele ich ein eine und gibt",
    "fr": "le la les est sont quel quelle quels comment combien qui quand où pourquoi des du un une je de",
    "es": "el la los las es son qué cuál cómo cuántos cuánto quién cuándo dónde del un una de",
    "pt": "o os é são qual quais como quantos quanto quem quando onde do da um uma de",
    "it": "il lo la gli è sono qual quale come quanti quanto chi quando dove perché di che un una",
}


def detect_language(question: str) -> str:
    """Return the language tag of `question`, judged by its script or else by its common words."""
    latin_words = re.findall(r"[a-zà-ÿ]+", question.lower())
    word_counts = {
        language: sum(map(common_words.split().count, latin_words))
        for language, common_words in _COMMON_WORDS.items()
    }
    latin_language = max(word_counts, key=word_counts.__getitem__)
    # A Latin-script question may contain a name in another script, and a Chinese one a Latin product name.
    starts_in_latin = word_counts[latin_language] >= 2 and re.match(r"\W*[A-Za-z]", question)
    for language, pattern in _SCRIPT_PATTERNS.items():
        match_count = len(re.findall(pattern, question))
        if match_count and not (starts_in_latin and match_count <= len(latin_words) + 2):
            return (
                "zh-Hant" if language == "zh" and _TRADITIONAL_CHINESE_PATTERN.search(question) else language
            )
    return latin_language


def get_unverified_label(question: str) -> str:
    """Return the text that replaces the citation markers of an unsupported sentence."""
    return {"zh": "[未经核实]", "zh-Hant": "[未經核實]"}.get(detect_language(question), "[unverified]")


def get_truncation_notice(question: str) -> str:
    notices = {"zh": "[回答未写完即被截断。]", "zh-Hant": "[回答未寫完即被截斷。]"}
    return notices.get(detect_language(question), "[This answer was cut off.]")


def get_no_evidence_reply(question: str) -> str:
    return _NO_EVIDENCE_REPLIES[detect_language(question)]
