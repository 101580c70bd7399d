"""Words that shape a question without naming its subject.

They are indexed like any other word and only left out of queries. In a base of a few files,
document frequencies cannot tell them from real terms.
"""

_ENGLISH_STOP_WORDS = """
a about after all also am an and any anyone are as at be because been before being between both but by
can could d did do does doing done during each for from had has have having he her here him his how i
if in into is it its just ll m many may me might more most much must my no nor not of on or other our
please re s shall she should so some such t tell than that the their them then there these they this
those through to too us ve very was we were what when where whether which while who whom whose why will
with would you your
"""
_CHINESE_STOP_WORDS = """
的 了 是 在 和 与 或 及 吗 呢 吧 啊 有 被 把 对 从 于 为 之 其 这 那 这个 那个 这些 那些 一个 我 你 我们 你们
请 请问 谁 哪 哪个 哪些 哪里 哪儿 哪种 哪位 哪一 什么 什么样 为什么 为何 怎么 怎样 怎么样 如何 多少 几 何时
是否 有没有 是不是 可以 时候 咋 咋办 咋样 啥 为啥
"""

STOP_WORDS = frozenset((_ENGLISH_STOP_WORDS + _CHINESE_STOP_WORDS).split())
