"""A pool of threads that parse, compress and wait a little, as a service's do."""

import concurrent.futures
import json
import time
import zlib

ORDER = {"lines": [{"item": f"part-{i}", "count": i} for i in range(300)]}


def handle(_: int) -> int:
    order = json.loads(json.dumps(ORDER))
    time.sleep(0.001)
    return len(zlib.compress(repr(order).encode()))


with concurrent.futures.ThreadPoolExecutor(4) as pool:
    print(sum(pool.map(handle, range(2000))))
