import random
from datetime import timedelta

import pytest

from searchlib import EmbeddingError, Scope
from tests.searchlib.chat import BEN, FORUM, ROBOT, SERVER
from tests.searchlib.forum import AGAIN, NEW, OTHERS, PRINTER, Forum

TEMPLATE = (
    "I have searched the existing posts and read the troubleshooting guide. Operating system: "
    "Windows. Describe the problem and the steps to reproduce it: {} Expected behaviour: it "
    "works. Logs, screenshots or anything else that could help: no response."
)


@pytest.fixture
def forum(chat):
    return Forum(chat)


async def matched(forum, scope=None, *arguments, **options):
    """For each post's id, those of the similar posts, with their scores and verdicts."""
    await forum.store()
    await forum.chat.library.sync()
    found = await forum.chat.library.repeats(scope or forum.scope, FORUM, *arguments, **options)
    return {
        each.post.channel_id: [(s.post.channel_id, s.score, s.confident) for s in each.similar]
        for each in found
    }


async def repeated(forum, scope=None):
    found = await matched(forum, scope)
    sure = {post: [key for key, _, sure in near if sure] for post, near in found.items()}
    return {post: keys for post, keys in sure.items() if keys}


def fill(forum, count, seed=0, template="{}"):
    """Posts of random words, some far commoner than others."""
    chance = random.Random(seed)

    def words(size):
        return " ".join(f"word{int(3000 ** chance.random())}" for _ in range(size))

    return [forum.post(words(5), template.format(words(15))) for _ in range(count)]


@pytest.mark.parametrize("template", ["{}", TEMPLATE])
async def test_a_young_forum_knows_a_repeat_from_a_new_question(forum, template):
    first, *_, again, _ = [
        forum.post(title, template.format(text)) for title, text in [PRINTER, *OTHERS, AGAIN, NEW]
    ]
    assert await repeated(forum) == {again: [first]}


async def test_a_forums_second_post_may_repeat_its_first(forum):
    first = forum.post(*PRINTER)
    again = forum.post("Printer error E42 again", "One page comes out, and after that nothing.")
    assert await repeated(forum) == {again: [first]}


async def test_a_title_that_says_nothing_is_not_enough(forum):
    for title, text in [PRINTER, *OTHERS, NEW]:
        forum.post("Help please" if (title, text) in (PRINTER, NEW) else title, text)
    assert await repeated(forum) == {}


async def test_an_old_post_is_still_offered(forum):
    first, *_ = [forum.post(*each) for each in [PRINTER, *OTHERS]]
    again = forum.post(*AGAIN, after=timedelta(days=2000))
    assert await repeated(forum) == {again: [first]}


async def test_a_question_that_is_asked_all_the_time_is_still_a_repeat(forum):
    fill(forum, 30)
    asked = []
    for seed in range(15):
        fill(forum, 1, seed + 1)
        asked.append(forum.post(*[PRINTER, AGAIN][seed % 2]))
    assert set((await repeated(forum))[asked[-1]]) == set(asked[:-1])


async def test_a_template_that_is_new_to_a_forum_soon_counts_for_nothing(forum):
    fill(forum, 200)
    wrapped = fill(forum, 30, seed=1, template=TEMPLATE)
    found = await repeated(forum)
    assert not {key for post in wrapped[10:] for key in found.get(post, ())}.intersection(wrapped)


async def test_a_replay_gives_each_post_what_it_got_when_it_was_new(hybrid):
    forum = Forum(hybrid)
    last = fill(forum, 130)[-1]
    await forum.store()
    await hybrid.settle()
    live = await matched(forum, None, [last])
    later = fill(forum, 30, seed=1)
    await forum.store()
    await hybrid.settle()
    replayed = await matched(forum)
    assert live[last]
    assert live == {last: replayed[last]}
    assert await matched(forum, latest=2) == {each: replayed[each] for each in later[-2:]}
    assert all(key < post for post, near in replayed.items() for key, *_ in near)


async def test_a_hidden_post_sways_nothing(hybrid):
    forum = Forum(hybrid)
    fill(forum, 15)
    hidden = forum.post(*PRINTER)
    forum.post(*AGAIN)
    await forum.store()
    await hybrid.settle()
    narrow = await matched(forum, Scope(forum.scope.channel_ids - {hidden}))
    assert narrow != await matched(forum)
    await hybrid.writer.delete_messages([hidden])
    assert narrow == await matched(forum)


async def test_a_post_that_changed_since_it_was_indexed_is_not_offered(forum):
    first, *_, again = [forum.post(*each) for each in [PRINTER, *OTHERS, AGAIN]]
    assert await repeated(forum) == {again: [first]}
    await forum.chat.edit(first, "Never mind.")
    [found] = await forum.chat.library.repeats(forum.scope, FORUM, [again])
    assert not found.confident


async def test_a_post_opens_with_what_its_author_wrote_first(forum):
    first, *_ = [forum.post(*each) for each in [PRINTER, *OTHERS]]
    in_parts = forum.post("Help", "Hello")
    forum.say("Welcome! Someone will answer soon.", in_parts, ROBOT)
    forum.say(" ".join(PRINTER), in_parts)
    answered = forum.post("Trouble", "Good morning")
    forum.say(" ".join(PRINTER), answered, BEN)
    forum.say(" ".join(PRINTER), answered)
    by_bot = forum.post(*PRINTER, by=ROBOT)
    forum.say(" ".join(PRINTER), by_bot)
    assert await repeated(forum) == {in_parts: [first]}


async def test_posts_without_words_and_forums_without_posts(forum):
    assert await matched(forum) == {}
    posts = [forum.post("?", ""), forum.post("🙂", "the"), forum.post(*NEW)]
    assert await matched(forum) == {post: [] for post in posts}


@pytest.mark.parametrize(
    "posts",
    [
        [
            ("Принтер выдаёт ошибку", "Принтер зажевал бумагу и мигает красным."),
            ("Не могу войти в аккаунт", "Письмо для смены пароля не приходит."),
            ("Где оставить велосипед?", "Рядом с мастерской нет стойки."),
            ("Принтер зажевал бумагу", "Мигает красным, выдаёт ошибку."),
        ],
        [
            ("打印机卡纸了", "打印机红灯一直闪，纸拿不出来。"),
            ("无法登录账号", "收不到重置密码的邮件。"),
            ("自行车停在哪里", "门口没有车架。"),
            ("打印机又卡纸", "红灯一直闪，怎么办？"),
        ],
    ],
)
async def test_words_decide_in_a_language_that_the_model_does_not_know(hybrid, words, posts):
    words.languages = frozenset({"en"})
    forum = Forum(hybrid)
    first, *_ = [forum.post(*each) for each in posts[:-1]]
    await forum.store()
    await hybrid.settle()
    words.documents.clear()
    again = forum.post(*posts[-1])
    assert (await repeated(forum), words.documents) == ({again: [first]}, [])


async def test_a_new_post_is_embedded_on_the_spot_as_the_sweep_will(hybrid, words):
    forum = Forum(hybrid)
    fill(forum, 15)
    first = forum.post(*PRINTER)
    await forum.store()
    await hybrid.settle()
    again = forum.post(AGAIN[0], AGAIN[1] * 10 + PRINTER[1] * 10)

    async def best():
        return (await matched(forum, None, [again]))[again][0]

    async def fail(_):
        raise EmbeddingError("down")

    fresh = await best()
    words.before_documents = fail
    by_words = await best()
    words.before_documents = None
    await hybrid.settle()
    assert await best() == (first, pytest.approx(fresh[1], abs=0.01), True)
    assert by_words[::2] == (first, True)
    assert by_words[1] != pytest.approx(fresh[1], abs=0.01)


async def test_no_post_is_sent_to_be_embedded_once_its_server_has_turned_that_off(hybrid, words):
    forum = Forum(hybrid)
    first, *_ = [forum.post(*each) for each in [PRINTER, *OTHERS]]
    await forum.store()
    await hybrid.settle()
    await hybrid.rules.set_embeddings(SERVER, False)
    words.documents.clear()
    again = forum.post(*AGAIN)
    assert (await repeated(forum), words.documents) == ({again: [first]}, [])
