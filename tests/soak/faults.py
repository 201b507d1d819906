"""The faults. Each returns once its cause is over, with the bot running."""

import asyncio
import fcntl
import shutil
import signal
from contextlib import asynccontextmanager, suppress
from functools import partial

from searchlib.index import checkpoint
from tests.fakes.chat import Drop, Empty, Error, Raw
from tests.soak.community import NEWS
from tests.soak.disk import fill
from tests.soak.launcher import HOURLY_CHECK
from tests.soak.scene import StuckError, answer_to

_PROVIDER_ERRORS = (Error(500), Error(503), Error(429, retry_after=1), Drop(), Raw("<html>", 502))


async def kill_bot(scene):
    await scene.machine.stop()
    await scene.start_bot()


async def kill_bot_and_postgres(scene):
    scene.machine.send(signal.SIGKILL)
    scene.machine.kill_postgres()
    await kill_bot(scene)


async def kill_bot_as_it_posts(scene):
    for is_wanted in (partial(_tells_news, scene), scene.forum.is_reply):
        await _as_it_posts(scene, is_wanted, lambda: scene.machine.send(signal.SIGKILL))
        await kill_bot(scene)


async def kill_bot_while_postgres_is_down(scene):
    async with _postgres_down(scene):
        message_ids = await _write_for(scene, 2)
        await scene.machine.stop()
    await scene.start_bot()
    await _recovered(scene, message_ids)


async def change_old_messages_while_stopped(scene):
    """Only the rescan reaches these, long after a member can ask for them."""
    community, backend = scene.community, scene.discord.backend
    await scene.machine.stop()
    old = list(backend.messages[community.archive.id].values())[:-2000]
    deleted, edited = scene.random.sample(old, 2)
    gone = {message.id: message.content for message in (deleted, edited)}
    backend.delete_message(deleted.channel_id, deleted.id)
    backend.edit_message(edited.channel_id, edited.id, {"content": community.new_word()})
    await scene.start_bot()
    await scene.probe()
    for message_id, text in gone.items():
        result = await community.command(community.ana, "search", query=f'"{text}"', mode="keyword")
        if str(message_id) in await scene.expect("it answered", partial(answer_to, result)):
            raise StuckError("a search showed words that Discord no longer has")


async def delete_index_while_stopped(scene):
    await scene.machine.stop()
    shutil.rmtree(scene.machine.index)
    await scene.start_bot()


async def damage_index_while_stopped(scene):
    await scene.machine.stop()
    _damage(scene, scene.random.choice([_overwrite, _flip_a_bit, _truncate, _unlink]))
    await scene.start_bot()


async def truncate_index_while_running(scene):
    """Reading a mapped file past its end is SIGBUS, so a service manager may have to step in."""
    _damage(scene, _truncate)
    try:
        await _hourly_check(scene)
        await scene.probe()
    except StuckError:
        if scene.machine.bot.returncode != -signal.SIGBUS:
            raise
        await kill_bot(scene)


async def kill_postgres(scene):
    scene.machine.kill_postgres(whole=scene.random.random() < 0.5)
    await _recovered(scene, await _write_for(scene, 0.5))


async def kill_postgres_as_the_bot_posts(scene):
    for is_wanted in (partial(_tells_news, scene), scene.forum.is_reply):
        await _as_it_posts(scene, is_wanted, scene.machine.kill_postgres)
        await scene.probe()


async def keep_postgres_down(scene):
    async with _postgres_down(scene):
        message_ids = await _write_for(scene, scene.random.choice([2, 6, 11]))
    await _recovered(scene, message_ids)


async def fill_disk(scene):
    ballast, logged = scene.machine.folder / "ballast", len(scene.machine.log)

    async def keep_full():
        while True:
            await asyncio.to_thread(fill, ballast)
            await asyncio.sleep(0.02)
            if done.is_set():
                return

    done = asyncio.Event()
    filling = asyncio.create_task(keep_full())
    try:
        await scene.expect(
            "the bot reported the full disk",
            lambda: any("No space left" in line for line in scene.machine.log[logged:]),
        )
        message_ids = await _write_for(scene, 2)
        if scene.random.random() < 0.5:
            scene.machine.kill_postgres()
            message_ids += await _write_for(scene, 2)
    finally:
        done.set()
        await filling
        ballast.unlink()
    await _recovered(scene, message_ids)


async def delete_index_while_running(scene):
    shutil.rmtree(scene.machine.index, ignore_errors=True)


async def delete_index_file_while_running(scene):
    _damage(scene, _unlink)
    await scene.probe()
    await _hourly_check(scene)


async def overwrite_index_while_running(scene):
    _damage(scene, _overwrite)
    await asyncio.sleep(1)
    await _hourly_check(scene)


async def model_fails(scene):
    await _failing(scene, scene.model, scene.random.choice([*_PROVIDER_ERRORS, Empty()]), 1)


async def model_hangs(scene):
    await _failing(scene, scene.model, None, 3)


async def embedder_fails(scene):
    await _failing(scene, scene.embedder, scene.random.choice(_PROVIDER_ERRORS), 2)


async def embedder_hangs(scene):
    await _failing(scene, scene.embedder, None, 3)


async def drop_gateway_and_resume(scene):
    gateway, before = scene.discord.gateway, scene.discord.gateway.resumed
    await gateway.drop()
    _burst(scene)
    await scene.expect("it resumed", lambda: gateway.resumed > before)


async def drop_gateway_and_session(scene):
    gateway, before = scene.discord.gateway, scene.discord.gateway.identified
    dropping = asyncio.create_task(gateway.drop(resumable=False))
    await asyncio.sleep(0)
    _burst(scene)
    await dropping
    await scene.expect("it began a new session", lambda: gateway.identified > before)


# These end the bot's process. They come first, so that one process lives long enough to measure.
FATAL = (
    kill_bot,
    kill_bot_and_postgres,
    kill_bot_as_it_posts,
    kill_bot_while_postgres_is_down,
    change_old_messages_while_stopped,
    delete_index_while_stopped,
    damage_index_while_stopped,
    truncate_index_while_running,
)
SURVIVED = (
    kill_postgres,
    kill_postgres_as_the_bot_posts,
    keep_postgres_down,
    fill_disk,
    delete_index_while_running,
    delete_index_file_while_running,
    overwrite_index_while_running,
    model_fails,
    model_hangs,
    embedder_fails,
    embedder_hangs,
    drop_gateway_and_resume,
    drop_gateway_and_session,
)
BY_NAME = {fault.__name__: fault for fault in (*FATAL, *SURVIVED)}


def plan(kinds, count, random):
    """Choose `count` faults, with every kind as often as any other, give or take one."""
    chosen = []
    while len(chosen) < count:
        chosen += random.sample(kinds, len(kinds))
    return sorted(chosen[:count], key=lambda fault: fault not in FATAL)


def _burst(scene):
    for _ in range(15):
        scene.community.write()


async def _write_for(scene, seconds):
    community, message_ids = scene.community, []
    for _ in range(round(seconds / 0.25)):
        message_ids.append(community.say(community.general, community.new_word()).id)
        await asyncio.sleep(0.25)
    return message_ids


async def _recovered(scene, message_ids):
    """Wait for them now: a later reconnection would read them from Discord, and hide their loss."""

    async def stored():
        rows = await scene.machine.rows("SELECT id FROM messages WHERE id = ANY(%s)", [message_ids])
        scene.during_outages.update((message_id, True) for (message_id,) in rows)
        return len(rows) == len(message_ids)

    scene.during_outages.update(dict.fromkeys(message_ids, False))
    await scene.expect("the outage's messages were stored", stored)


@asynccontextmanager
async def _postgres_down(scene):
    with (scene.machine.postgres / "start.lock").open("ab") as lock:  # The bot waits for it.
        await asyncio.to_thread(fcntl.flock, lock, fcntl.LOCK_EX)
        scene.machine.kill_postgres()
        yield


def _tells_news(scene, event, payload):
    """Only its news would give a summary's second post away."""
    return scene.is_summary(event, payload) and NEWS.search(payload["content"])


async def _as_it_posts(scene, is_wanted, strike):
    """Strike when Discord has the post and the bot does not know it yet."""
    struck = asyncio.Event()

    def listen(event, payload):
        if is_wanted(event, payload) and not struck.is_set():
            struck.set()
            strike()

    scene.discord.backend.subscribers.append(listen)
    try:
        await scene.expect("it posted", struck.is_set)
    finally:
        scene.discord.backend.subscribers.remove(listen)


async def _failing(scene, provider, step, seconds):
    with provider.failing(step) as victims:
        await scene.expect("the provider was called", lambda: victims)
        await asyncio.sleep(seconds)


async def _hourly_check(scene):
    scene.machine.send(HOURLY_CHECK)
    await asyncio.sleep(0.5)


def _damage(scene, spoil):
    """Spoil three of the files that the index is using."""
    index = scene.machine.index
    generation = index / checkpoint.read(index).generation
    files = [index / "checkpoint.json", *sorted(generation.rglob("[!.]*"))]
    for path in scene.random.sample([each for each in files if each.is_file()], 3):
        with suppress(FileNotFoundError):  # merged away meanwhile
            spoil(path, scene.random)


def _overwrite(path, random):
    size = path.stat().st_size
    with path.open("r+b") as file:
        file.seek(size // 4)
        file.write(random.randbytes(size // 2))


def _flip_a_bit(path, random):
    data = bytearray(path.read_bytes())
    if used := len(data.rstrip(b"\0")):  # a large file ends in spare room
        data[random.randrange(used)] ^= 1 << random.randrange(8)
        path.write_bytes(data)


def _truncate(path, _):
    with path.open("r+b") as file:
        file.truncate(path.stat().st_size // 2)


def _unlink(path, _):
    path.unlink()
