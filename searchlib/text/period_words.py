"""Other ways to say today, yesterday and the like, in English and in other languages."""

_MEANINGS = ("today", "yesterday", "this week", "last week", "this month", "last month")

# One entry for each meaning, in that order. A slash separates spellings.
_LANGUAGES = {
    "ar": "اليوم, أمس/امس/بالأمس/البارحة, هذا الأسبوع, الأسبوع الماضي, هذا الشهر, الشهر الماضي",
    "de": "heute, gestern, diese woche/dieser woche, letzte woche/letzten woche/vorige woche, "
    "diesen monat/diesem monat, letzten monat",
    "el": "σήμερα, χθες/χτες, αυτή την εβδομάδα, προηγούμενη εβδομάδα/περασμένη εβδομάδα, "
    "αυτόν τον μήνα, προηγούμενο μήνα/περασμένο μήνα",
    "es": "hoy, ayer/anoche, esta semana, semana pasada, este mes, mes pasado",
    "fr": "aujourd'hui/aujourd\u2019hui, hier, cette semaine, "
    "semaine dernière/semaine derniere/semaine passée, ce mois-ci, mois dernier",
    "hi": "आज, बीते कल, इस हफ्ते/इस सप्ताह, पिछले हफ्ते/पिछले सप्ताह, इस महीने, पिछले महीने",
    "id": "hari ini, kemarin, minggu ini, minggu lalu, bulan ini, bulan lalu",
    "it": "oggi, ieri, questa settimana, settimana scorsa/scorsa settimana, questo mese, "
    "mese scorso/scorso mese",
    "ja": "今日, 昨日/きのう, 今週, 先週, 今月, 先月",
    "ko": "오늘, 어제, 이번 주/이번주, 지난주/지난 주/저번 주, 이번 달/이번달, 지난달/지난 달",
    "nl": "vandaag, gisteren, deze week, vorige week, deze maand, vorige maand",
    "pl": "dzisiaj/dziś, wczoraj, tym tygodniu, zeszłym tygodniu, tym miesiącu, zeszłym miesiącu",
    "pt": "hoje, ontem, nesta semana/essa semana, semana passada, este mês/neste mês/esse mês, "
    "mês passado",
    "ro": "azi/astăzi, ieri, săptămâna aceasta/săptămâna asta, săptămâna trecută, "
    "luna aceasta/luna asta, luna trecută",
    "ru": "сегодня, вчера, этой неделе, прошлой неделе, этом месяце, прошлом месяце",
    "th": "วันนี้, เมื่อวานนี้/เมื่อวาน, สัปดาห์นี้, สัปดาห์ที่แล้ว, เดือนนี้, เดือนที่แล้ว",
    "tr": "bugün, dün, bu hafta, geçen hafta, bu ay, geçen ay",
    "uk": "сьогодні, вчора/учора, цього тижня, минулого тижня, цього місяця, минулого місяця",
    "vi": "hôm nay, hôm qua, tuần này, tuần trước, tháng này, tháng trước",
    "zh": "今天, 昨天/昨晚, 这周/本周/這週/本週, 上周/上週, 这个月/本月/這個月, 上个月/上個月",
}
# `hier` is also German and Dutch for "here". These words tell that a sentence is French.
FRENCH = r"\b(?:qu|que|qui|quoi|quel(?:le)?s?|pourquoi|est|été|ont|dans|dit|passé|soir|matin)\b"

IN_ENGLISH = {
    spelling: meaning
    for entries in _LANGUAGES.values()
    for meaning, entry in zip(_MEANINGS, entries.split(", "), strict=True)
    for spelling in entry.split("/")
} | dict.fromkeys(("this morning", "this afternoon", "this evening", "tonight"), "today")
