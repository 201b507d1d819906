from datetime import timedelta

from bot.assistant.summaries.conversations import LONG_THREAD, MAX_CONVERSATIONS, most_discussed
from tests.tools.history import START, result


def said(number, author, channel=1, text=None, **fields):
    """It is sent at the minute of its number."""
    text = text or f"this is message number {number}, which says something"
    sent_at = START + timedelta(minutes=number)
    return result(number, text, channel_id=channel, author_id=author, sent_at=sent_at, **fields)


def talk(start, people, channel):
    return [said(start + n, n + 1, channel) for n in range(people)]


def quoted(excerpt):
    return [each.id for each in excerpt.messages]


def test_a_post_is_listed_once_with_how_it_began_and_ended_and_the_longest_is_never_omitted():
    post = [said(1000 + 90 * n, n % 2 + 1, channel=1000, thread=True) for n in range(50)]
    thanks = said(9000, 1, 1000, "thanks!", thread=True)
    livelier = [each for channel in range(1, 9) for each in talk(10 * channel, 4, channel)]
    livelier += [
        said(10 * channel + 4, 9, channel, reply_to=10 * channel) for channel in range(1, 9)
    ]

    chosen = most_discussed([*livelier, *post, thanks])

    [ours] = [each for each in chosen if each.best.thread]
    assert len(chosen) == MAX_CONVERSATIONS
    assert len(ours.conversation.messages) == 51
    assert (quoted(ours)[0], quoted(ours)[-1], ours.more) == (post[0].id, post[-1].id, 1)


def test_four_people_outrank_a_longer_monologue_and_a_greeting_is_not_quoted():
    people = [said(1, 1, text="hi"), *talk(2, 4, 1)]
    monologue = [said(number, 9) for number in range(500, 550)]
    first, second = most_discussed(people + monologue)
    assert (quoted(first)[0], first.conversation.people, second.conversation.people) == (2, 4, 1)


def test_single_messages_only_fill_what_is_left_even_in_the_readers_channels():
    singles = [said(2000 + 1000 * n, 5, channel=2) for n in range(3)]
    talks = [each for n in range(MAX_CONVERSATIONS) for each in talk(100 * n + 1, 2, 1)]
    chosen = most_discussed(talks + singles, 7, {2})
    assert [len(each.conversation.messages) for each in chosen] == [2] * MAX_CONVERSATIONS
    assert len(most_discussed(talks[:2] + singles)) == 4


def test_the_reader_is_not_quoted_to_themselves():
    monologue = [said(number, 1, channel=2) for number in range(500, 550)]
    [only] = most_discussed([*talk(1, 3, 1), *monologue], 1, {1, 2})
    assert quoted(only) == [2, 3]


def test_a_long_thread_by_itself_is_divided_like_a_channel():
    days = [
        said(1440 * day + n, n % 2 + 1, thread=True) for day in (1, 2) for n in range(LONG_THREAD)
    ]
    assert len(most_discussed(days)) == 2
    assert len(most_discussed([*days, *talk(10, 2, 5)])) == 2
