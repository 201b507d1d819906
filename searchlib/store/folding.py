"""Keep the folded forms of stored names in step with the code that folds them."""

import json

from searchlib.store.authors import derived_names
from searchlib.store.database import Connection, Database, column, fetch
from searchlib.text.names import fold_name


async def ensure_folded(database: Database, version: int) -> None:
    """Fold the names again, unless this version of the folding made them."""
    if await database.rows("SELECT FROM store WHERE names_folded = %s", [version]):
        return
    async with database.transaction() as connection:
        # This takes the lock that every write takes, and waits for any other process that folds.
        claim = "UPDATE store SET names_folded = %(v)s WHERE names_folded IS DISTINCT FROM %(v)s"
        if (await connection.execute(claim, {"v": version})).rowcount:
            await refold(connection)


async def refold(connection: Connection) -> None:
    names = await column(connection, "SELECT DISTINCT name FROM channels")
    await connection.execute(
        """
        UPDATE channels c SET folded_name = new.folded_name
        FROM json_populate_recordset(NULL::channels, %s) new
        WHERE c.name = new.name AND c.folded_name <> new.folded_name
        """,
        [json.dumps([{"name": name, "folded_name": fold_name(name)} for name in names])],
    )
    authors = await fetch(connection, "SELECT DISTINCT name, handle, display_name FROM authors")
    await connection.execute(
        """
        UPDATE authors a SET (folded_names, aliases) = (new.folded_names, new.aliases)
        FROM json_populate_recordset(NULL::authors, %s) new
        WHERE (a.name, a.handle, a.display_name) = (new.name, new.handle, new.display_name)
            AND (a.folded_names, a.aliases) <> (new.folded_names, new.aliases)
        """,
        [json.dumps([derived_names(*each) for each in authors])],
    )
