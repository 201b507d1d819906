"""What the text leg matches."""

from datetime import timedelta

from searchlib import Channel, ChannelKind, FoundBy, Mode
from tests.searchlib.chat import GENERAL, HELP, NOW, SECRET, SERVER, THREAD, hit_ids, only

# A message, and the phrasings that must find it and no other.
WRITTEN = {
    "She was running the migrations": ["run migration", "RUNS", "Migrating"],
    "Templates in C++ are slow to compile": ["C++", "c++ templates"],
    "Records came to C# late": ["C#", "c#"],
    "Upgrade node.js first": ["node.js", "nodejs", "Node.JS", "node js"],
    "Blobs arrived with EIP-4844": ["eip-4844", "eip4844", "EIP 4844", "4844"],
    "Burning came with eip1559": ["eip-1559", "eip1559", "EIP_1559"],
    "Guide: https://example.org/docs/setup-guide?lang=en#top": [
        "https://example.org/docs/setup-guide?lang=en#top",
        "example.org",
        "example.org/docs/setup-guide",
    ],
    "We shipped 🎉": ["🎉"],
    "Agreed👍🏽 and ❤️": ["👍", "👍🏿", "❤", "❤️"],
    "Off to 🇵🇹 <:partyparrot:112233445566>": ["🇵🇹", ":partyparrot:"],
    "Un café à São Paulo": ["cafe", "CAFÉ", "cafe\u0301", "sao paulo"],
    "A naive resume from Lodz": ["naïve résumé", "Łódź"],
    "Die Straße ist gesperrt": ["strasse", "STRASSE"],
    "Сервер снова упал, ёлки": ["сервер", "СЕРВЕР упал", "елки"],
    "Ο δρόμος έκλεισε": ["δρομος", "ΔΡΟΜΟΣ"],
    "明天在北京开会讨论预算": ["北京", "预算", "北京开会", "北京 预算", "算"],
    "내일 서울에서 회의가 있습니다": ["서울", "회의", "서울에서"],
    "東京でラーメンを食べた": ["東京", "ラーメン", "ﾗｰﾒﾝ"],
    "พรุ่งนี้ไปตลาดกัน": ["ตลาด"],
    "使用Python写脚本": ["python", "脚本", "Python写"],
    "कल बारिश होगी": ["बारिश"],
    "مَرْحَبًا بالجميع": ["مرحبا"],
    "It’s Priya’s “golden rule” again": ["priya", "Priya's", '"golden rule"', "“golden rule”"],
    "To be or not to be": ["to be or not to be", '"not to be"'],
    "It fell to -45 overnight": ["-45", "fell -45"],
    "Pass --verbose to see": ["--verbose", "pass --verbose"],
    "Then rm -rf the cache": ["`rm -rf`", "cache `-rf`"],
    "Merged as PR#7312": ["PR 7312", "pr#7312", "#7312", "PR"],
    "Pinned at 3.11.4 for good": ["3.11.4", "3.11"],
    "**bold** ||spoiler|| _slanted_": ["bold", "spoiler", "slanted"],
}


async def test_words_are_found_however_they_are_written(chat):
    keys = {text: chat.say(text) for text in WRITTEN}
    chat.say("Plain C is enough, said 3114 people in the north capital 北 and 京")
    missed = {
        phrasing: [chat.messages[key].text for key in found]
        for text, phrasings in WRITTEN.items()
        for phrasing in phrasings
        if (found := await chat.strict(phrasing)) != {keys[text]}
    }
    assert missed == {}


async def test_all_words_a_phrase_or_and_minus(chat):
    both = chat.say("red apple pie")
    turned = chat.say("the apple is red")
    pear = chat.say("red pear tart")
    chat.say("green plum")
    assert await chat.strict("red apple") == {both, turned}
    assert await chat.strict('"red apple"') == {both}
    assert await chat.strict('"apple is red"') == {turned}
    assert await chat.strict("red pie or tart") == {both, pear}
    assert await chat.strict('"red apple" OR pear') == {both, pear}
    assert await chat.strict("red -apple") == {pear}
    assert await chat.strict('red -"red apple"') == {turned, pear}
    assert await chat.strict("-apple") == set()


async def test_other_engines_operators_are_only_words(chat):
    key = chat.say("title apple near pie")
    chat.say("applesauce")
    for phrasing in ("title:apple", "+apple pie^2", "(apple AND pie", 'apple "pie', "apple* pie~"):
        assert (await chat.find(phrasing))[0] == key, phrasing


async def test_the_answer_lists_what_was_excluded(chat):
    chat.say("apple")
    answer = await chat.search('apple -pie -"sour cream" -45 --flag `-x`', "apple -pie")
    assert answer.excluded == ("pie", "sour cream")


async def test_equal_matches_come_newest_first(chat):
    keys = [chat.say(f"lantern {number}") for number in range(100, 230)]
    assert await chat.find("lantern") == keys[::-1][:10]


async def test_a_rare_word_counts_for_more_than_a_common_one(chat):
    rare = chat.say("quince tasting")
    for number in range(10, 20):
        chat.say(f"marmalade {number}")
    assert (await chat.find("quince marmalade"))[0] == rare


async def test_a_threads_title_is_searched_with_its_messages(chat):
    key = chat.say("bring blankets", THREAD)
    chat.say("bring blankets")
    assert await chat.strict("picnic blankets") == {key}
    renamed = Channel(THREAD, SERVER, "Camping", ChannelKind.THREAD, GENERAL, seen_at=NOW)
    await chat.writer.put_channels([renamed])
    assert await chat.strict("picnic") == set()
    await chat.settle()
    assert await chat.strict("picnic") == set()
    assert await chat.strict("camping") == {key}


async def test_the_top_up_follows_strict_matches(chat):
    strict = chat.say("the ferry timetable " + "and many other things " * 20)
    loose = chat.say("ferry")
    assert await chat.find("ferry timetable") == [strict, loose]
    assert await chat.find("ferry timetable", top_up=False) == [strict]


async def test_the_top_up_needs_a_word_of_three_characters(chat):
    chat.say("go team")
    three = chat.say("vim team")
    assert await chat.find("go vim zeppelin") == [three]


async def test_the_whole_history_competes_in_the_top_up_unless_limited(chat):
    old = chat.say("ferry timetable")
    newer = [chat.say(f"ferry {number}") for number in range(300)]
    assert (await chat.find("ferry timetable winter"))[0] == old
    assert set(await chat.find("ferry timetable winter", top_up_newest=5)) == set(newer[-5:])
    assert await chat.find("ferry timetable winter", top_up_newest=-5) == newer[-1:]
    assert (await chat.find("ferry timetable winter", top_up_newest=10**30))[0] == old


async def test_one_typo_is_forgiven(chat):
    key = chat.say("the configuration of kubernetes")
    russian = chat.say("обновление завершено")
    chat.say("something else entirely")
    for typo in ("kubernetis", "kuberntes", "kubernettes", "kuberentes", "configuraton"):
        assert await chat.find(typo) == [key], typo
    assert await chat.find("обнавление") == [russian]
    assert await chat.find("kubarnetis") == []
    assert await chat.find("kubernetis", top_up=False) == []


async def test_only_a_word_that_matches_nothing_in_scope_is_retried(chat):
    horse = chat.say("horse")
    house = chat.say("house", HELP)
    chat.say("mouse", SECRET)
    assert await chat.find("horse") == [horse]
    assert await chat.find("mouse") == [house]
    assert await chat.find("moose") == []


async def test_a_typo_is_retried_beside_an_alternative_that_matches(chat):
    keys = {chat.say("docker"), chat.say("kubernetes")}
    assert set(await chat.find("docker or kubernetis")) == keys


async def test_fragments_of_identifiers_are_text_hits(chat):
    code = chat.say("failed with E023_TOO_MANY_STRINGS")
    path = chat.say("edit /etc/apt/sources.list as root")
    camel = chat.say("call getUserProfileAsync twice")
    digest = chat.say("commit 9f86d081884c7d65")
    chat.say("E023_TOO_MANY_STRINGS in sources.list", SECRET)
    wanted = {"023": code, "E02": code, "sources.lis": path, "UserProfile": camel, "d08188": digest}
    for fragment, key in wanted.items():
        [hit] = (await chat.search(fragment)).hits
        assert (hit.message.id, hit.found_by) == (key, FoundBy.TEXT), fragment


async def test_fragments_come_between_strict_matches_and_the_top_up(chat):
    loose = chat.say("sources")
    fragment = chat.say("see sources.list")
    strict = chat.say("it is called sources.lis on that old machine, for lack of room")
    assert await chat.find("sources.lis") == [strict, fragment, loose]
    assert await chat.find("sources.lis -see") == [strict, loose]


async def test_wildcards_in_a_fragment_are_literal(chat):
    key = chat.say("xrate_limitx")
    chat.say("xrateXlimitx")
    assert await chat.strict("rate_limit") == {key}
    assert await chat.strict("rate%limit") == set()


async def test_newest_first_unites_strict_matches_by_time(hybrid, words):
    first, second = hybrid.say("ferry timetable"), hybrid.say("bus fares", HELP)
    hybrid.say("ferry")
    third = hybrid.say("ferry timetable and bus fares", after=timedelta(seconds=1))
    answer = await hybrid.search("ferry timetable", "bus fares", newest_first=True)
    assert hit_ids(answer) == [third, second, first]
    assert (answer.served_mode, answer.degraded, words.queries) == (Mode.KEYWORD, None, [])


async def test_channel_mentions_are_named_for_each_reader(chat):
    key = chat.say(f"ask in <#{HELP}> or <#{SECRET}> or <#999>")
    [hit] = (await chat.search("ask")).hits
    assert hit.message.text == "ask in #help or #unknown or #unknown"
    [hit] = (await chat.search("ask", scope=only(GENERAL, SECRET))).hits
    assert hit.message.text == "ask in #unknown or #moderators or #unknown"
    assert await chat.strict("#help") == await chat.strict(f"<#{HELP}>") == {key}
    assert await chat.find("moderators") == await chat.find("#moderators") == []
