import pytest
from trips import rows

import stpme_db
from stpme_db.demo.city import City

ANSWERS = """
SELECT
    trip_id,
    (SELECT list(m ORDER BY seq) FROM match_route(traj) m),
    (SELECT list(p ORDER BY seq) FROM predict_route(traj, object_id) p),
    position_at(traj, traj[-1].ts + to_seconds(trip_id - 50)),
    time_at(traj, 5.6, 52.5)
FROM asked ORDER BY trip_id"""


@pytest.mark.parametrize("layout", ["false", "true"])
def test_a_batch_shared_among_threads_gives_each_row_its_own_answer(trained, layout):
    stpme_db.load_roads(trained, City().streets())
    trained.execute(f"""
        CREATE TABLE asked AS SELECT * REPLACE (if(trip_id % 7 = 0, NULL, traj) AS traj) FROM trips LIMIT 150;
        SET arrow_output_version = '1.5'; SET arrow_output_list_view = {layout}; SET threads = 1""")
    alone = rows(trained, ANSWERS)
    trained.execute("SET threads = 3")
    assert rows(trained, ANSWERS) == alone
    assert sum(arrival["problem"] is None for *_, arrival in alone) > 100
