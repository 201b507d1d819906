"""The words by which a question shows what it is after."""

# A question that has no others, beside a period or a channel, asks for a summary.
_NEWS = """
happen, happened, happening, new, news, miss, missed, going on, went on, went down, what's up,
catch me up, catch up, fill me in, sum up, summary, summarise, summarize, recap, tldr, tl;dr,
digest, overview, highlights, updates, update me, latest, lately, recently, discuss, discussed,
discussing, discussion, discussions, talk, talked, talking, say, said, saying, post, posted,
activity, topics
"""
_FILLER = """
what, what's, whats, is, are, was, were, did, do, does, has, have, had, been, being, there,
there's, a, an, the, any, some, all, and, or, in, on, of, for, from, to, at, about, over, during,
since, after, between, around, so, far, just, here, i, i've, me, we, us, can, could, would, you,
please, pls, plz, thanks, hey, hi, hello, ok, okay, give, tell, show, anything, something,
everything, anyone, anybody, everyone, everybody, people, folks, guys, stuff, things, else, main,
big, important, interesting, notable, major, key, quick, short, brief, briefly, whole, earlier,
status, morning, afternoon, evening, in the server, on the server, in this server, on this server,
the chat, in chat, the conversation, while i was away, while i was gone
"""
# "What happened?", "what is new?" and "summarise", with the small words that go with them.
_OTHER_NEWS = {
    "ar": "ماذا ما حدث الجديد في لخص ملخص",
    "de": "was ist war passiert los gibt gibt's gibts es neues neu habe hab ich verpasst in im der "
    "wurde besprochen zusammenfassung fasse zusammen seit hier so denn von",
    "el": "τι έγινε συνέβη νέα στο την τον περίληψη",
    "es": "qué que pasó paso ha pasado hay de nuevo algo novedades me perdí en la el resumen "
    "resume se habló ocurrió desde",
    "fr": "que qu quoi s est est-ce est-il ce il passé de d neuf nouveau dans sur la le résumé "
    "résume ai-je j ai raté manqué qui depuis",
    "hi": "क्या हुआ नया है में सारांश",
    "id": "apa yang terjadi ada baru di ringkasan rangkum saja",
    "it": "cosa che cos è successo c di nuovo novità in su la il lo riassunto riassumi da",
    "ja": "何 なに が は の で を に あった ありました 起きた か "
    "要約 まとめ て して ください 出来事",
    "ko": "무슨 일 이 있었 어 나 요 습니까 에서 에 요약 해 줘 뭐 새로운 소식",
    "nl": "wat is er gebeurd nieuw nieuws heb ik gemist in samenvatting sinds hier",
    "pl": "co się działo stało wydarzyło nowego w na podsumuj podsumowanie od",
    "pt": "o que aconteceu houve rolou há de novo novidades eu perdi em no na resumo resuma desde",
    "ro": "ce s-a întâmplat e nou în pe rezumat",
    "ru": "что было произошло случилось нового обсуждали я пропустил пропустила в на за сводка",
    "th": "เกิด อะไร ขึ้น บ้าง มี ใหม่ ใน สรุป",
    "tr": "ne neler oldu var yeni özet özetle kanalında",
    "uk": "що було сталося відбулося нового обговорювали я пропустив пропустила в у на за підсумок",
    "vi": "có gì mới chuyện đã xảy ra trong ở tóm tắt không",
    "zh": "发生 發生 了 什么 什麼 有 新 消息 事 在 里 裡 的 吗 嗎 总结 總結 一下 聊 大家",
}
_RECENT = """
latest, newest, most recent, recent, recently, lately, next, upcoming, still, current, currently,
right now, nowadays, these days, anymore, any more, yet, at the moment, status, tomorrow,
último, última, últimos, últimas, próximo, próxima, todavía, aún, actual, actualmente, ainda, atual,
dernier, dernière, prochain, prochaine, actuel, actuelle, actuellement,
neueste, neuesten, neuste, nächste, nächsten, nächstes, aktuell, aktuelle, aktuellen, immer noch,
ultimo, ultima, prossimo, prossima, attuale, laatste, volgende, nog steeds, huidige,
najnowszy, najnowsza, następny, następne, nadal, terbaru, berikutnya, masih, en son, sonraki, hâlâ,
последний, последняя, последние, следующий, следующая, сейчас, останній, наступний, зараз,
mới nhất, tiếp theo, 最新, 最近, 下次, 下一次, 目前,
次回, 次の, まだ, 최신, 최근, 다음, 아직, ล่าสุด, أحدث, القادم
"""


def _listed(phrases: str) -> frozenset[str]:
    return frozenset(each.strip() for each in phrases.split(","))


NEWS, FILLER, RECENT = _listed(_NEWS), _listed(_FILLER), _listed(_RECENT)
OTHER_NEWS = tuple(frozenset(words.split()) for words in _OTHER_NEWS.values())
