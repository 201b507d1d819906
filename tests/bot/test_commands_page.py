"""docs/reference/commands.md lists exactly the commands and options that exist."""

import re
from pathlib import Path

import discord
import typer
from discord import app_commands

from bot.cli.main import create_app

PAGE = Path(__file__).parents[2] / "docs/reference/commands.md"


def table(heading):
    """The first table under a heading, as each command's other cells."""
    section = PAGE.read_text(encoding="utf-8").split(f"## {heading}\n")[1].split("\n#")[0]
    rows = [line.split("|")[1:] for line in section.splitlines() if line.startswith("| `")]
    return {name.strip(" `"): cells for name, *cells in rows}


def test_the_command_line():
    commands = {}
    for name, command in typer.main.get_command(create_app()).commands.items():
        group = getattr(command, "commands", {})
        commands |= {f"{name} {key}": each for key, each in group.items()} or {name: command}
    listed = table("On the command line")
    assert {name: set(re.findall(r"`(--.+?)`", cells[0])) for name, cells in listed.items()} == {
        name: {each.opts[0] for each in command.params if each.opts[0].startswith("--")}
        for name, command in commands.items()
    }


async def test_discord(sim):
    def who(command):
        needed = command.default_permissions or discord.Permissions()
        return {0: "Everyone", 1 << 5: "Manage Server", 1 << 13: "Manage Messages"}[needed.value]

    def options(command):
        return " ".join(
            f"**`{each.display_name}`**" if each.required else f"`{each.display_name}`"
            for each in command.parameters
        )

    tree = sim.bot.tree
    actual = {
        f"/{each.qualified_name}": (options(each), who(each.root_parent or each))
        for each in tree.walk_commands()
        if isinstance(each, app_commands.Command)
    }
    menus = [each for each in tree.get_commands() if isinstance(each, app_commands.ContextMenu)]
    actual |= {menu.name: ("", who(menu)) for menu in menus}
    listed = table("In Discord")
    assert {name: (cells[0].strip(), cells[1].strip()) for name, cells in listed.items()} == actual
