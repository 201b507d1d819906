from searchlib import Channel, ChannelKind, Server
from searchlib.store.threads import ThreadDirectory


async def test_new_threads_appear_and_a_corrected_one_moves(library):
    async def put(thread_id, kind, parent_id=10):
        thread = Channel(thread_id, 1, "t", kind, parent_id, seen_at=library.clock())
        await library.writer.put_channels([thread])
        threads = await directory.current(1)
        return [
            {parent: ids for parent, ids in by_parent.items() if ids}
            for by_parent in (threads.public, threads.private)
        ]

    directory = ThreadDirectory(library.database)
    await library.writer.put_servers([Server(1, "server")])
    assert await put(11, ChannelKind.THREAD) == [{10: {11}}, {}]
    assert await put(12, ChannelKind.THREAD) == [{10: {11, 12}}, {}]
    assert await put(11, ChannelKind.PRIVATE_THREAD) == [{10: {12}}, {10: {11}}]
    assert await put(12, ChannelKind.THREAD, parent_id=20) == [{20: {12}}, {10: {11}}]
    assert await put(12, ChannelKind.TEXT, parent_id=20) == [{}, {10: {11}}]
