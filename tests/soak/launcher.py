"""`python -m tests.soak.launcher URL` runs the bot with its longest waits cut short."""

import signal
import sys

from bot.cli.main import main
from bot.schedules import scheduler
from searchlib.index.follower import Follower
from tests.fakes.discord_launcher import point_at, shorten_waits

HOURLY_CHECK = signal.SIGUSR1


def check_the_index_on_signal():
    construct = Follower.__init__

    def construct_listening(self, *arguments, **options):
        construct(self, *arguments, **options)
        signal.signal(HOURLY_CHECK, lambda *_: self.suspect_damage())

    Follower.__init__ = construct_listening


if __name__ == "__main__":
    point_at(sys.argv[1])
    shorten_waits()
    check_the_index_on_signal()
    scheduler.POLL_SECONDS = 1
    sys.argv[1:] = ["run"]
    main()
