import pytest
from sqlalchemy import func, insert, select

from searchlib import StoreError
from searchlib.store.queries import Queries
from searchlib.store.schema import tombstones


async def test_a_lost_connection_is_a_store_error_and_its_transaction_is_undone(library):
    queries = Queries(library.database)

    async def write_and_be_cut_off():
        async with queries.transaction() as transaction:
            assert await transaction.execute(insert(tombstones).values(message_id=2)) == 1
            await transaction.execute(select(func.pg_terminate_backend(func.pg_backend_pid())))

    await queries.execute(insert(tombstones).values(message_id=1))
    with pytest.raises(StoreError):
        await write_and_be_cut_off()
    assert await queries.column(select(tombstones)) == [1]
